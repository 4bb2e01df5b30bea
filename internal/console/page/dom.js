// Everything from the broker reaches the page through these, as text and never as markup.

export const $ = (selector, within = document) => within.querySelector(selector);

export function element(tag, properties, ...children) {
  const e = Object.assign(document.createElement(tag), properties);
  e.append(...children);
  return e;
}

export const button = (label, onclick, disabled = false) => element("button", { onclick, disabled }, label);
export const tag = (text, tone = "") => element("span", { className: `tag ${tone}` }, text);
export const count = (n) => Math.round(n).toLocaleString();
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
export const nameOf = (destination) => destination.replace(/^(queue|topic):\/\//, "");

export function localTime(stamp) {
  const date = new Date(stamp);
  return isNaN(date) ? stamp : date.toLocaleString();
}

const maxRows = 200;

// table fills a section's table. A column is [heading, class, row => content]. Only the cells that
// have changed are replaced, so that a refresh takes away no focus, selection or click.
export function table(section, columns, rows, total = rows.length) {
  const t = $("table", section);
  if (!t.tHead) {
    t.createTHead().insertRow().append(...columns.map(([heading, className]) => element("th", { className }, heading)));
    t.createTBody();
  }
  const filter = $("#filter").value.trim().toLowerCase();
  const shown = rows.filter((row) => row.destination.toLowerCase().includes(filter)).slice(0, maxRows);
  const body = t.tBodies[0];
  shown.forEach((row, i) => {
    const cells = columns.map(([, className, content]) => cell(className, content(row)));
    const tr = element("tr", {}, ...cells);
    tr.dataset.destination = row.destination;
    const old = body.rows[i];
    if (old?.dataset.destination === row.destination) {
      cells.forEach((td, j) => td.isEqualNode(old.cells[j]) || old.cells[j].replaceWith(td));
    } else if (old) {
      old.replaceWith(tr);
    } else {
      body.append(tr);
    }
  });
  while (body.rows.length > shown.length) body.deleteRow(-1);
  t.hidden = shown.length === 0;
  $(".note", section).textContent =
    total === 0 ? "None yet." : shown.length < total ? `Showing ${count(shown.length)} of ${count(total)}.` : "";
}

function cell(className, content) {
  if (typeof content === "number") {
    return element("td", { className: content < 0.5 ? `${className} zero` : className }, count(content));
  }
  return element("td", { className }, ...[content].flat().filter(Boolean));
}

let noticeTimer;

// notify shows a line for a few seconds, above any dialog.
export function notify(text) {
  const notice = $("#notice");
  notice.textContent = text;
  notice.togglePopover(false);
  notice.showPopover();
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => notice.togglePopover(false), 5000);
}
