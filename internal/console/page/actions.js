// What the buttons do: browse, send, purge and retry.

import { $, button, count, element, localTime, nameOf, notify, plural, tag } from "./dom.js";

export async function call(path, request) {
  // A page opened with a password in its address could not fetch a relative one.
  const url = `${location.origin}${location.pathname}api/${path}`;
  const response = await fetch(url, request && { method: "POST", body: JSON.stringify(request) });
  if (response.ok) return response.json();
  const failure = await response.json().catch(() => ({ error: response.statusText }));
  throw new Error(failure.error);
}

const report = (error) => notify(error.message);
const pageSize = 50;
const maxBrowse = 1000;

export async function browse(queue, limit = pageSize) {
  try {
    const { messages, total } = await call(`messages?${new URLSearchParams({ queue: queue.destination, limit })}`);
    $("#browser-title").textContent = nameOf(queue.destination);
    $("#messages").replaceChildren(...messages.map((m) => messageView(queue, m, limit)));
    $("#shown").textContent = `Showing ${count(messages.length)} of ${plural(total, "message")}.`;
    $("#more").hidden = messages.length >= Math.min(total, maxBrowse);
    $("#more").onclick = () => browse(queue, Math.min(2 * limit, maxBrowse));
    if (!$("#browser").open) $("#browser").showModal();
  } catch (error) {
    report(error);
  }
}

function messageView(queue, m, limit) {
  const source = m.source ? [{ name: "Came from", value: m.source }] : [];
  const fields = [{ name: "Id", value: m.id }, ...source, ...m.headers, ...m.properties];
  const view = element("details", {},
    element("summary", {}, element("time", {}, localTime(m.timestamp)), tag(m.kind), element("code", {}, m.body.slice(0, 200))),
    element("dl", {}, ...fields.flatMap((f) => [element("dt", {}, f.name), element("dd", {}, f.value)])),
    element("pre", {}, m.body));
  if (queue.deadLetters && m.source) {
    view.append(button("Retry this message", () => retry(queue, [m.id]).then(() => browse(queue, limit))));
  }
  return view;
}

export function retry(queue, ids) {
  return call("retry", { queue: queue.destination, ids }).then((r) => notify(`Sent ${plural(r.count, "message")} back.`), report);
}

export function purge(queue) {
  $("#purger-title").textContent = `Purge ${nameOf(queue.destination)}?`;
  $("#purger form").onsubmit = () => {
    call("purge", { queue: queue.destination }).then((r) => notify(`Deleted ${plural(r.count, "message")}.`), report);
  };
  $("#purger").showModal();
}

const form = $("#sender form");

export function compose(destination) {
  if (destination) form.elements.destination.value = destination;
  $(".error", form).textContent = "";
  $("#sender").showModal();
}

function parseProperties(text) {
  return Object.fromEntries(text.split("\n").filter((line) => line.trim()).map((line) => {
    const at = line.indexOf("=");
    if (at < 0) throw new Error(`Write a property as name=value, not "${line}".`);
    return [line.slice(0, at).trim(), line.slice(at + 1).trim()];
  }));
}

form.onsubmit = async (event) => {
  event.preventDefault();
  const { destination, text, properties } = form.elements;
  const send = $(".primary", form);
  send.disabled = true;
  try {
    await call("send", { destination: destination.value, text: text.value, properties: parseProperties(properties.value) });
    $("#sender").close();
    notify(`Sent to ${destination.value}.`);
  } catch (error) {
    $(".error", form).textContent = error.message;
  }
  send.disabled = false;
};

for (const cancel of document.querySelectorAll(".cancel")) cancel.onclick = () => cancel.closest("dialog").close();
