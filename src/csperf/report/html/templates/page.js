"use strict";
// Sorting, filtering and tips. The page says everything without them.
const FEWEST_SORTED = 4, FEWEST_FILTERED = 13;

function make(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

function sortable(table, body) {
  const original = [...body.rows], headings = [...table.tHead.rows[0].cells];
  const collator = new Intl.Collator("en", {numeric: true});
  headings.forEach((heading, at) => {
    if (heading.classList.contains("bar") || !heading.textContent) return;
    const button = make("button", {type: "button"});
    button.append(...heading.childNodes);
    heading.append(button);
    const hasFigures = original.some(row => row.cells[at].dataset.order);
    const key = row => hasFigures ? row.cells[at].dataset.order : row.cells[at].textContent;
    button.onclick = () => {
      const order = {null: "ascending", ascending: "descending"}[heading.getAttribute("aria-sort")];
      headings.forEach(other => other.removeAttribute("aria-sort"));
      if (!order) return body.append(...original);
      heading.setAttribute("aria-sort", order);
      const sign = order === "ascending" ? 1 : -1;
      const compare = hasFigures ? (a, b) => a - b : collator.compare;
      // Rows without a value come last either way.
      const known = original.filter(key).sort((a, b) => sign * compare(key(a), key(b)));
      body.append(...known, ...original.filter(row => !key(row)));
    };
  });
}

function filterable(table, body) {
  const rows = [...body.rows], count = make("span", {className: "dim", role: "status"});
  const said = cell => cell.classList.contains("bar") ? "" : cell.textContent;
  const texts = rows.map(row => [...row.cells].map(cell =>
    `${table.classList.contains("ranking") ? cell.dataset.name + "=" : ""}${said(cell)}`
  ).join(" ").toLowerCase());
  const input = make("input", {type: "search", placeholder: `Filter ${rows.length} rows`});
  input.setAttribute("aria-label", "Filter the rows");
  input.oninput = () => {
    const words = input.value.toLowerCase().split(/\s+/).filter(Boolean);
    // NAME=VALUE is the whole value: N=1 is not N=16.
    const has = text => word => `${text} `.includes(/=./.test(word) ? `${word} ` : word);
    rows.forEach((row, at) => { row.hidden = !words.every(has(texts[at])); });
    const shown = rows.filter(row => !row.hidden).length;
    count.textContent = words.length ? `${shown} of ${rows.length} rows` : "";
  };
  const bar = make("div", {className: "filter"});
  bar.append(input, count);
  table.before(bar);
}

for (const body of document.querySelectorAll("table.data > tbody.rows")) {
  if (body.rows.length >= FEWEST_SORTED) sortable(body.parentNode, body);
  if (body.rows.length >= FEWEST_FILTERED) filterable(body.parentNode, body);
}

const tip = document.body.appendChild(make("div", {id: "tip", hidden: true}));
let marked;

// Takes the text over from the browser, whose own tip is slow, and needs a mouse.
function told(element) {
  const title = element.querySelector(":scope > title");
  element.dataset.tip ??= title ? title.textContent : element.getAttribute("title") ?? "";
  title?.remove();
  element.removeAttribute("title");
  return element.dataset.tip;
}

function pointedAt(event) {
  const target = event.target, chart = target.closest("svg");
  if (!chart) return target.closest("[title], [data-tip]");
  if (!target.matches("svg, .spot") && told(target)) return target;
  let nearest, least = Infinity;
  for (const spot of chart.querySelectorAll(".spot")) {
    const box = spot.getBoundingClientRect();
    const away = Math.hypot(box.x + box.width / 2 - event.x, box.y + box.height / 2 - event.y);
    if (away < least) [nearest, least] = [spot, away];
  }
  return nearest;
}

function showTip(event) {
  marked?.classList.remove("pointed");
  marked = pointedAt(event);
  tip.textContent = marked ? told(marked) : "";
  if ((tip.hidden = !tip.textContent)) return;
  marked.classList.add("pointed");
  tip.style.left = "0";
  const room = document.documentElement.clientWidth - tip.offsetWidth - 4;
  const above = event.y - tip.offsetHeight - 12;
  tip.style.left = `${Math.max(4, Math.min(event.x + 12, room))}px`;
  tip.style.top = `${above < 0 ? event.y + 20 : above}px`;
}

addEventListener("pointermove", showTip);
addEventListener("pointerdown", showTip);
addEventListener("scroll", () => { tip.hidden = true; });

function reveal() {
  const target = document.getElementById(location.hash.slice(1));
  for (let at = target; at; at = at.parentElement) if (at.matches("details")) at.open = true;
  target?.scrollIntoView();
}

addEventListener("hashchange", reveal);
reveal();

let folded = [];
addEventListener("beforeprint", () => {
  folded = [...document.querySelectorAll("details:not([open])")];
  folded.forEach(details => { details.open = true; });
});
addEventListener("afterprint", () => folded.forEach(details => { details.open = false; }));
