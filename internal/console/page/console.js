// Polls the broker once a second, and draws what it says.

import { browse, call, compose, purge, retry } from "./actions.js";
import { $, button, count, element, localTime, nameOf, table, tag } from "./dom.js";

const plotMillis = 60_000;
const sum = (rows, value) => rows.reduce((total, row) => total + value(row), 0);
const number = (heading, key) => [heading, "number", (row) => row[key]];
const send = (d) => button("Send", () => compose(d.destination));

const destinationColumns = [
  ["Name", "", (d) => [nameOf(d.destination), d.deadLetters && tag("dead letters", "bad")]],
  number("Waiting", "pending"), number("In flight", "inFlight"), number("Consumers", "consumers"),
  number("In/s", "rateIn"), number("Out/s", "rateOut"), number("Enqueued", "enqueued"), number("Dequeued", "dequeued"),
];

const queueColumns = [...destinationColumns, ["", "actions", (q) => {
  const empty = q.pending + q.inFlight === 0;
  return [
    q.deadLetters && button("Retry all", () => retry(q), empty),
    button("Browse", () => browse(q), empty), !q.deadLetters && send(q), button("Purge", () => purge(q), empty),
  ];
}]];

const topicColumns = [...destinationColumns, ["", "actions", send]];

const subscriberColumns = [
  ["Destination", "", (s) => s.destination],
  ["Client", "", (s) => [s.clientId, s.durable && tag(`durable: ${s.durable}`), !s.active && tag("offline", "bad")]],
  ["Selector", "", (s) => element("code", {}, s.selector)],
  number("Prefetch", "prefetch"), number("Waiting", "pending"), number("In flight", "inFlight"), number("Dequeued", "dequeued"),
];

const jobColumns = [
  ["Destination", "", (j) => j.destination],
  ["Next delivery", "", (j) => localTime(j.next)],
  ["Repeats", "", (j) => {
    if (j.cron) return element("code", {}, j.cron);
    if (j.repeat === 0) return "no";
    return `every ${(j.periodMillis / 1000).toLocaleString()} s, ${j.repeat < 0 ? "for ever" : `${count(j.repeat)} more`}`;
  }],
];

let latest; // {stats, time}
let history = []; // of {time, in, out}

// measure gives each destination its rates since the last poll.
function measure(stats, time) {
  const all = (s) => [...s.queues, ...s.topics];
  const before = new Map(latest ? all(latest.stats).map((d) => [d.destination, d]) : []);
  const rate = (d, key) => latest ? Math.max(0, d[key] - (before.get(d.destination)?.[key] ?? 0)) * 1000 / (time - latest.time) : 0;
  for (const d of all(stats)) Object.assign(d, { rateIn: rate(d, "enqueued"), rateOut: rate(d, "dequeued") });
  if (latest) {
    history.push({ time, in: sum(all(stats), (d) => d.rateIn), out: sum(all(stats), (d) => d.rateOut) });
    history = history.filter((point) => point.time >= time - plotMillis);
  }
  latest = { stats, time };
}

function plot() {
  const peak = Math.max(10, ...history.flatMap((point) => [point.in, point.out]));
  const unit = 10 ** Math.floor(Math.log10(peak));
  const top = Math.ceil(peak / unit) * unit;
  $("#scale-top").textContent = count(top);
  $("#scale-middle").textContent = count(top / 2);
  for (const key of ["in", "out"]) {
    const points = history.map((point) => `${100 - 100 * (latest.time - point.time) / plotMillis},${100 - 100 * point[key] / top}`);
    $(`#line-${key}`).setAttribute("points", points.join(" "));
    $(`#rate-${key}`).textContent = count(history.at(-1)?.[key] ?? 0);
  }
}

function draw() {
  const { url, connections, queues, topics, subscribers, jobs, scheduled } = latest.stats;
  const dead = sum(queues, (q) => q.deadLetters ? q.pending : 0);
  $("#url").textContent = url;
  $("#total-waiting").textContent = count(sum([...queues, ...topics], (d) => d.pending) - dead);
  $("#total-flight").textContent = count(sum([...queues, ...topics], (d) => d.inFlight));
  $("#total-dead").textContent = count(dead);
  $("#total-dead").classList.toggle("bad", dead > 0);
  $("#total-connections").textContent = count(connections);
  plot();
  table($("#queues"), queueColumns, queues);
  table($("#topics"), topicColumns, topics);
  table($("#subscribers"), subscriberColumns, subscribers);
  table($("#jobs"), jobColumns, jobs, scheduled);
}

async function poll() {
  const stats = await call("stats").catch(() => null);
  setTimeout(poll, 1000);
  const state = stats ? "live" : "no connection";
  if ($("#link").textContent !== state) Object.assign($("#link"), { textContent: state, className: stats ? "tag good" : "tag bad" });
  if (stats) {
    measure(stats, performance.now());
    draw();
  }
}

$("#filter").oninput = () => latest && draw();
$("#compose").onclick = () => compose();
poll();
