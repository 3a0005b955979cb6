// How much of the suite each family has been tried on.

/** @type {["failed" | "passed" | "excused" | "unreached", string][]} */
const SHARES = [
  ["failed", "failed"],
  ["passed", "passed"],
  ["excused", "cannot be tried"],
  ["unreached", "not reached"],
];

/** @param {Covered} family */
function coverageRow(family) {
  const { name, left_out, failed, first_error, passed, excused, unreached } = family;
  const title = h("th", { scope: "row" }, name);
  if (left_out && failed === 0) {
    return h(
      "tr",
      "",
      title,
      h("td", { class: "dim", colspan: "3", title: left_out }, "not tried"),
    );
  }
  const shares = SHARES.filter(([share]) => family[share] > 0);
  const label = shares.map(([share, words]) => `${figure(family[share])} ${words}`).join(", ");
  const parts = shares.map(([share]) => {
    return h("span", { class: share, style: `flex-grow: ${family[share]}` });
  });
  const bar = h("div", { class: "bar", role: "img", "aria-label": label, title: label }, ...parts);
  const tried = failed + passed;
  const link = { href: `#${encodeURIComponent(first_error ?? "")}` };
  return h(
    "tr",
    "",
    title,
    h("td", "", bar),
    h("td", unreached ? "short" : "", `${figure(tried)}/${figure(tried + excused + unreached)}`),
    h("td", "", failed > 0 && h("a", link, `${figure(failed)} to fix`)),
  );
}

function coverageSection() {
  const names = ["Family", "Share", "Tests covered", "Errors"];
  const head = h("tr", "", ...names.map((name) => h("th", { scope: "col" }, name)));
  const rows = h("tbody", "", ...extras.families.map(coverageRow));
  const keys = SHARES.map(([share, words]) => h("li", "", h("span", `swatch ${share}`), words));
  const element = h(
    "section",
    { id: "coverage" },
    h("h2", "", "Coverage by family"),
    h("div", "", h("table", "", h("thead", "unseen", head), rows), h("ul", "legend", ...keys)),
  );
  element.hidden = report.tests.length === 0;
  return element;
}
