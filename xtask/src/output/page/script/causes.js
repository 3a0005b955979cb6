// The findings by cause, best first.

/** Cards are added this many at a time, so that thousands of causes do not stall the page. */
const CARDS_AT_ONCE = 50;

/** @param {Finding} finding @returns {Standing} */
const standingOf = (finding) => (finding.accepted ? "accepted" : finding.severity);

/** @returns {Cause[]} */
function collectCauses() {
  return extras.causes.map((cause) => {
    const cases = cause.cases.flatMap(([at, id]) => {
      const test = report.tests[at];
      if (!test) return [];
      return { id: id ?? test.id, test, finding: test.findings.find((it) => it.id === id) };
    });
    return { ...cause, cases };
  });
}

let pickers = 0;

/**
 * A list of radio buttons, since the options of a `<select>` cut long names off.
 * @param {Case[]} cases @param {(chosen: Case) => void} draw
 */
function testPicker(cases, draw) {
  const name = `picker-${pickers++}`;
  const labels = cases.map((one) => {
    const radio = h("input", { type: "radio", name });
    radio.addEventListener("change", () => draw(one));
    return h("label", "", radio, testLabel(one.test));
  });
  const title = "Tests with this cause";
  return field(
    title,
    h("div", { class: "picker", role: "radiogroup", "aria-label": title }, ...labels),
  );
}

/** @param {Cause} cause */
function causeCard({ kind, trigger, standing, log_mark, cases }) {
  const view = h("div", "");
  /** @param {Case | undefined} chosen */
  const draw = (chosen) => chosen && view.replaceChildren(caseView(chosen));
  /** @param {number} at @param {Element} within */
  const choose = (at, within) => {
    const radio = within.querySelectorAll("input")[at];
    if (radio) radio.checked = true;
    draw(cases[at]);
  };
  const body = () => {
    const made = h("div", "body", cases.length > 1 && testPicker(cases, draw), view);
    choose(0, made);
    return made;
  };
  const only = cases.length === 1 ? cases[0] : undefined;
  // With no trigger, only the message tells one cause from the next.
  const message = !cases[0]?.finding && cases[0]?.test.failures?.[0]?.message.split("\n")[0];
  const isLogged = (cases[0]?.finding ?? cases[0]?.test.failures?.[0])?.matches_log;
  const mark = log_mark && h("span", `badge ${isLogged ? "logged" : "other"}`, log_mark);
  const summary = [
    h("span", "badge", standing === "error" || standing === kind ? kind : `${kind} · ${standing}`),
    h(
      "h3",
      "",
      prose(trigger),
      mark,
      message && h("span", "dim", `: ${message.replace(/(?<=^.{80}).+/u, "…")}`),
    ),
    h("span", "reach", only ? testLabel(only.test) : count(cases.length, "test")),
  ];
  const { element, open } = folded(`cause ${standing}`, summary, body);
  /** @param {string} id */
  const reveal = (id) => {
    open();
    const at = cases.findIndex((it) => it.id === id);
    choose(at, element);
    element.querySelector(":checked")?.scrollIntoView({ block: "nearest" });
    element.scrollIntoView();
    element.querySelector("summary")?.focus();
  };
  return { element, open, reveal };
}

/** @param {Cause[]} causes */
function causesSection(causes) {
  /** @type {ReturnType<typeof causeCard>[]} */
  const cards = [];
  const list = h("div", "");
  const more = button("", () => {
    const first = cards.length;
    showUpTo(first + CARDS_AT_ONCE);
    cards[first]?.element.querySelector("summary")?.focus();
  });
  /** @param {number} end */
  const showUpTo = (end) => {
    for (const card of causes.slice(cards.length, end).map(causeCard)) {
      cards.push(card);
      list.append(card.element);
    }
    more.textContent = `Show more of the other ${figure(causes.length - cards.length)}`;
    more.hidden = cards.length === causes.length;
  };
  showUpTo(CARDS_AT_ONCE);
  // One example in full, and the rest as a list that can be taken in at a glance.
  if (causes[0]?.standing === "error") cards[0]?.open();

  /** @param {string} id */
  const reveal = (id) => {
    const at = causes.findIndex(({ cases }) => cases.some((it) => it.id === id));
    showUpTo(at + 1);
    cards[at]?.reveal(id);
  };
  const element = h("section", { id: "findings" }, h("h2", "", "Findings"), list, more);
  element.hidden = causes.length === 0;
  return { element, reveal };
}
