// Tests against conditions, a page of rows at a time.

/** With some seventy columns, this many rows are drawn between two keystrokes. */
const ROWS = 40;
/** @type {Verdict[]} */
const VERDICTS = ["broken", "flaky", "incomplete", "steady"];

/** @param {Column[]} columns */
function gridHead(columns) {
  const groups = [...new Set(columns.map(({ group }) => group))].map((group) => {
    const colspan = String(columns.filter((column) => column.group === group).length);
    return h("th", { scope: "colgroup", colspan }, h("span", "", group));
  });
  const names = columns.map(({ name, about }, at) => {
    const attributes = { scope: "col", title: about, class: edge(columns, at) };
    return h("th", attributes, h("span", "", name));
  });
  const corner = h("th", { scope: "col", rowspan: "2", class: "name" }, "Test");
  return h("thead", "", h("tr", "groups", corner, ...groups), h("tr", "names", ...names));
}

/** @param {Column[]} columns @param {number} at */
const edge = (columns, at) => (columns[at]?.group === columns[at - 1]?.group ? "" : "edge");

/** @param {Test} test @param {Column[]} columns */
function gridRow(test, columns) {
  const cells = columns.map((column, at) => {
    const { state, words, link = "" } = cellOf(test, column);
    const label = visible(`${column.about}: ${words}`);
    const attributes = { class: `${state} ${edge(columns, at)}`, tabindex: "-1" };
    return h("td", { ...attributes, "aria-label": label, "data-link": link });
  });
  const verdict = h("span", `verdict ${test.verdict}`, test.verdict);
  const attributes = { scope: "row", class: "name", tabindex: "-1" };
  const name = h("th", attributes, h("div", "", verdict, testLabel(test)));
  return h("tr", "", name, ...cells);
}

/**
 * One stop for the Tab key; the arrows move within it, and Enter follows a failure or
 * opens a test.
 * @param {HTMLTableSectionElement} body @param {HTMLElement} readout
 * @param {(id: string) => void} reveal @param {(row: number) => void} open
 */
function steer(body, readout, reveal, open) {
  /** @param {Event} event */
  const cellAt = ({ target }) => (target instanceof Element ? target.closest("td, th") : null);
  /** @param {Event} event */
  const explain = (event) => {
    const cell = cellAt(event);
    const words = cell?.getAttribute("aria-label");
    const name = cell?.parentElement?.querySelector(".test")?.textContent;
    if (words) readout.replaceChildren(h("span", "test", name), " · ", prose(words));
  };
  /** @param {Event} event */
  const follow = (event) => {
    const cell = cellAt(event);
    const [id, row] = [cell?.getAttribute("data-link"), cell?.closest("tr")];
    if (id) reveal(id);
    else if (row) open(row.sectionRowIndex);
  };
  body.addEventListener("mouseover", explain);
  body.addEventListener("click", follow);
  body.addEventListener("focusin", (event) => {
    body.querySelector('[tabindex="0"]')?.setAttribute("tabindex", "-1");
    cellAt(event)?.setAttribute("tabindex", "0");
    explain(event);
  });
  body.addEventListener("keydown", (event) => {
    const cell = cellAt(event);
    const row = cell?.closest("tr");
    if (!(cell instanceof HTMLTableCellElement) || !row || event.altKey || event.metaKey) return;
    const [y, x] = [row.sectionRowIndex, cell.cellIndex];
    /** @type {Record<string, [number, number] | undefined>} */
    const moves = {
      ArrowUp: [y - 1, x],
      ArrowDown: [y + 1, x],
      ArrowLeft: [y, x - 1],
      ArrowRight: [y, x + 1],
      Home: [y, 0],
      End: [y, row.cells.length - 1],
    };
    const move = moves[event.key];
    if (!move && event.key !== "Enter") return;
    event.preventDefault();
    if (move) body.rows[move[0]]?.cells[move[1]]?.focus();
    else follow(event);
  });
}

function legend() {
  const meanings = {
    failed: "failed",
    noted: "failed: a note, or accepted",
    passed: "passed",
    untried: "not tried",
  };
  const keys = Object.entries(meanings).map(([state, words]) => {
    return h("li", "", h("span", `key ${state}`), words);
  });
  return h("ul", "legend", ...keys);
}

/** @param {Cause[]} causes @param {(id: string) => void} reveal */
function gridSection(causes, reveal) {
  const columns = gridColumns();
  /** @param {Test} test */
  const rank = (test) => 2 * VERDICTS.indexOf(test.verdict) + (test.findings.length ? 0 : 1);
  const all = [...report.tests].sort((a, b) => rank(a) - rank(b));
  const searched = all.map((test) => `${test.package} ${testName(test)}`.toLowerCase());

  const placeholder = "Find a test (press /)";
  const search = h("input", { type: "search", placeholder, "aria-label": "Find a test" });
  const options = VERDICTS.map((verdict) => h("option", { value: verdict }, verdict));
  const verdict = h(
    "select",
    { "aria-label": "Verdict" },
    h("option", "", "any verdict"),
    ...options,
  );
  const position = h("span", { class: "dim", role: "status" });
  const body = h("tbody", "");
  const readout = h(
    "p",
    "readout",
    "Point at a cell, or use the arrow keys; Enter opens a test or a failure.",
  );
  let matches = all;
  let first = 0;

  /** @param {number} from */
  const turnTo = (from) => {
    if (from < 0 || (from > 0 && from >= matches.length)) return;
    first = from;
    const page = matches.slice(first, first + ROWS);
    body.replaceChildren(...page.map((test) => gridRow(test, columns)));
    body.querySelector("th")?.setAttribute("tabindex", "0");
    const range = `${figure(first + 1)}–${figure(first + page.length)}`;
    position.textContent = page.length
      ? `${range} of ${figure(matches.length)}`
      : "No test matches";
    // A button that is truly disabled would drop the keyboard's focus.
    previous.ariaDisabled = String(first === 0);
    next.ariaDisabled = String(first + ROWS >= matches.length);
  };
  const previous = button("Previous", () => turnTo(first - ROWS));
  const next = button("Next", () => turnTo(first + ROWS));
  const filter = () => {
    const words = search.value.toLowerCase().split(/\s+/);
    matches = all.filter((test, at) => {
      const hasVerdict = verdict.selectedIndex === 0 || test.verdict === verdict.value;
      return hasVerdict && words.every((word) => searched[at]?.includes(word));
    });
    turnTo(0);
  };
  /** @param {number} row */
  const open = (row) => {
    const test = matches[first + row];
    if (test) openTest(test, causes, columns);
  };
  search.addEventListener("input", filter);
  search.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== "ArrowDown") return;
    event.preventDefault();
    if (event.key === "Enter" && matches.length === 1) open(0);
    else body.querySelector("th")?.focus();
  });
  const find = () => {
    element.scrollIntoView();
    search.focus();
    search.select();
  };
  verdict.addEventListener("change", filter);
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === search || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    document.querySelector("dialog")?.close();
    find();
  });
  steer(body, readout, reveal, open);
  turnTo(0);

  const title = "Tests against conditions";
  const table = h("table", { role: "grid", "aria-label": title }, gridHead(columns), body);
  const element = h(
    "section",
    { id: "tests" },
    h("h2", "", title),
    h("div", "controls", search, verdict, legend(), position, previous, next),
    h("div", "grid", h("div", "scroller", table), readout),
  );
  element.hidden = all.length === 0;
  return { element, find };
}
