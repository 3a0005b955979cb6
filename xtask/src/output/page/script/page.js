// The page as a whole.

/** @param {string} text */
const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {number} seconds */
function duration(seconds) {
  if (seconds < 120) return `${Math.round(seconds)} s`;
  const minutes = Math.round(seconds / 60);
  return minutes < 120 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** @param {Cause[]} causes */
function headline(causes) {
  const errors = causes.filter(({ standing }) => standing === "error");
  const tests = new Set(errors.flatMap(({ cases }) => cases.map(({ test }) => test))).size;
  const [logged, matched] = [
    extras.accounts.length,
    extras.accounts.filter((it) => it.is_matched).length,
  ];
  if (logged > 0 && matched === 0) return "Nothing matches the log";
  if (logged === 1) return "The log's failure has a cause";
  if (logged > 0) return `Causes for ${matched} of the log's ${count(logged, "failure")}`;
  if (tests > 0) return `${count(tests, "test")} to fix, from ${count(errors.length, "cause")}`;
  if (report.tests.length === 0) return "No test was hunted";
  return extras.is_partial ? "Nothing found in a partial hunt" : "Nothing to fix";
}

function themeButton() {
  const root = document.documentElement;
  const isDark = () => {
    const chosen = root.style.colorScheme;
    return chosen ? chosen === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  };
  return button("Light / dark", () => (root.style.colorScheme = isDark() ? "light" : "dark"));
}

function saveReport() {
  const file = new Blob([embedded("report")], { type: "application/json" });
  h("a", { href: URL.createObjectURL(file), download: SAVED_REPORT }).click();
}

/** @param {string} title @param {() => void} findTest */
function masthead(title, findTest) {
  const { commit, shard, tests } = report;
  const facts = [
    count(tests.length, "test"),
    count(
      tests.reduce((sum, { runs }) => sum + runs, 0),
      "run",
    ),
    duration(report.seconds),
    shard && `shard ${shard.index}/${shard.of}`,
    commit && `commit ${commit.slice(0, 10)}`,
    `seed ${extras.seed}`,
  ];
  const shares = VERDICTS.map((verdict) => {
    return { verdict, size: tests.filter((test) => test.verdict === verdict).length };
  }).filter(({ size }) => size > 0);
  const bars = shares.map(({ verdict, size }) => {
    return h("span", { class: verdict, style: `flex-grow: ${size}` });
  });
  const totals = shares.map(({ verdict, size }) => {
    return h("li", `verdict ${verdict}`, `${figure(size)} ${verdict}`);
  });
  const actions = [
    tests.length > 0 && button("Find a test", findTest),
    button("Save the report", saveReport),
    themeButton(),
  ];
  return h(
    "header",
    "",
    h("nav", "", h("p", "", h("b", "", "flake-hunt"), ` · ${extras.project}`), ...actions),
    h("h1", "", title),
    h("div", "shares", ...bars),
    h("div", "totals", h("ul", "", ...totals), h("p", "dim", facts.filter(Boolean).join(" · "))),
  );
}

function notices() {
  const coverage = extras.coverage.map((it) => `${sentence(it)}.`);
  const lines = [coverage.join(" "), ...extras.stale];
  const accounts = extras.accounts.map(({ is_matched, label, lines: [test, ...rest] }) => {
    const more = rest.map((line) => h("p", "", prose(`${sentence(line)}.`)));
    const first = h("p", "", h("b", "", `${sentence(label)}: `), test);
    return h("div", `notice ${is_matched ? "matched" : ""}`, first, ...more);
  });
  return [...accounts, ...lines.map((line) => line && h("p", "notice", prose(line)))];
}

/** @param {string} id @param {string} title @param {[string, string][]} entries */
function listSection(id, title, entries) {
  const rows = entries.flatMap(([term, text]) => [h("dt", "", term), h("dd", "", prose(text))]);
  return rows.length > 0 && h("section", { id }, h("h2", "", title), h("dl", "", ...rows));
}

function drawPage() {
  const causes = collectCauses();
  const title = headline(causes);
  const findings = causesSection(causes);
  const grid = gridSection(causes, findings.reveal);
  const overview = h("div", "overview", coverageSection(), findings.element);
  const tried = listSection("tried", "What was tried", extras.grounds);
  const notTried = listSection("not-tried", "Not tried", extras.omissions);
  const caution = "The values of secret variables are masked. Read the rest before you share it.";
  document.title = `${title} · flake-hunt · ${extras.project}`;
  document.body.append(
    masthead(title, grid.find),
    h("main", "", ...notices(), overview, grid.element, tried, notTried),
    h("footer", "dim", `steadfast ${report.version}. ${caution}`),
  );
  const followLink = () => {
    document.querySelector("dialog")?.close();
    findings.reveal(location.hash.slice(1));
  };
  addEventListener("hashchange", followLink);
  // A link to where the address already points changes nothing that the browser would tell of.
  addEventListener("click", ({ target }) => {
    if (target instanceof HTMLAnchorElement && target.href === location.href) followLink();
  });
  followLink();
}

drawPage();
