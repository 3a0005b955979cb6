// One test in full, in a dialog: its findings, and all that it went through.

/** @param {Test} test @param {Column[]} columns */
function historyOf(test, columns) {
  /** @type {Map<string, string[]>} */
  const names = new Map();
  for (const column of columns) {
    const { words } = cellOf(test, column);
    names.set(words, [...(names.get(words) ?? []), column.name]);
  }
  const rows = [...names].flatMap(([words, all]) => {
    return [h("dt", "", prose(words)), h("dd", "", all.join(", "))];
  });
  return field("What it went through", h("dl", "", ...rows));
}

/** @param {Test} test @param {Cause[]} causes */
function casesOf(test, causes) {
  return causes.flatMap((cause) => {
    const own = cause.cases.filter((it) => it.test === test);
    return own.map((it) => causeCard({ ...cause, cases: [it] }));
  });
}

/** @param {Test} test @param {Cause[]} causes @param {Column[]} columns */
function openTest(test, causes, columns) {
  const cards = casesOf(test, causes);
  cards[0]?.open();
  const facts = ` · package ${test.package} · ${count(test.runs, "run")}`;
  const dialog = h(
    "dialog",
    { "aria-label": visible(testName(test)) },
    h(
      "div",
      "subject",
      h("h2", "", testLabel(test)),
      button("Close", () => dialog.close()),
    ),
    h("p", "dim", h("span", `verdict ${test.verdict}`, test.verdict), facts),
    ...cards.map(({ element }) => element),
    historyOf(test, columns),
  );
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
}
