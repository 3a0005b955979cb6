// One finding in full, or the failures of a test that has none for them.

const SAVED_REPORT = "steadfast-report.json";

/** @param {string} label @param {Counts} counts */
function tally(label, { failed, runs }) {
  const share = h("span", "");
  share.style.width = `${runs ? (100 * failed) / runs : 0}%`;
  const words = runs ? `${figure(failed)} of ${count(runs, "run")} failed` : "not run";
  return h("div", "tally", h("span", "", label), h("span", "meter", share), h("b", "", words));
}

/** @param {Finding} finding */
function evidence({ rate, with_trigger, without_trigger }) {
  const both = [tally("With it", with_trigger), tally("Without", without_trigger)];
  if (!rate) return both;
  const [estimate, low, high] = [rate.estimate, rate.low, rate.high].map((share) => {
    return `${(100 * share).toFixed(1)}%`;
  });
  const interval = `By itself it fails in ${estimate} of runs (95% interval: ${low} to ${high}).`;
  const tallies = without_trigger.runs > 0 ? both : [tally("Reruns", with_trigger)];
  return [...tallies, h("p", "rate dim", interval)];
}

/** @param {Failure} failure */
function outputFold({ output }) {
  const body = () => block("output", output || "The run printed nothing.");
  return folded("more", ["Output of a failing run"], body).element;
}

/** @param {Case} accepted */
function acceptFold({ id, test }) {
  // JSON's escapes are TOML's too, but TOML also wants one for DEL.
  const name = JSON.stringify(testName(test)).replaceAll("\x7f", "\\u007f");
  const entry = `[[accepted]]\nid = "${id}"\ntest = ${name}\nreason = ""\n`;
  const advice =
    "Add this to `.config/steadfast.toml` with a reason, and CI passes in spite of it.";
  const body = () => h("div", "", h("p", "", prose(advice)), copyable("the entry", entry));
  return folded("more", ["Accept it for now"], body).element;
}

/** @param {Finding} finding */
function elsewhereFold({ id }) {
  const word = /^\w+$/.test(id) ? id : `'${id.replaceAll("'", "'\\''")}'`;
  const command = `cargo steadfast replay ${SAVED_REPORT} --finding ${word}`;
  const advice = h("p", "", "Save the report into your checkout, and run there:");
  const body = () => h("div", "", advice, copyable("the command for a saved report", command));
  return folded("more", ["Replay it on another machine"], body).element;
}

/** @param {Case} shown @returns {Child[]} */
function failuresView({ test }) {
  return (test.failures ?? []).flatMap((failure) => [
    field(`Failed ${count(failure.count, "time")} with`, block("message", failure.message)),
    sourcesOf(failure),
    outputFold(failure),
  ]);
}

/** @param {Finding} finding @returns {Child[]} */
function findingView(finding) {
  const { race, shell } = finding;
  const message = field("The failure", block("message", finding.message));
  return [
    h("div", "pair", message, field("The evidence", ...evidence(finding))),
    race ? raceView(race, sourcesOf(finding)) : sourcesOf(finding),
    field("Likely fix", h("p", "", prose(finding.fix))),
    field("Replay", copyable("the replay command", finding.replay)),
    shell && field("Without flake-hunt", copyable("the shell line", shell)),
    outputFold(finding),
    elsewhereFold(finding),
  ];
}

/** @param {Case} shown */
function caseView(shown) {
  const { id, test, finding } = shown;
  const { accepted } = finding ?? test;
  const isError = finding ? finding.severity === "error" : test.verdict === "broken";
  const link = h("a", { href: `#${encodeURIComponent(id)}`, title: "Link to this finding" }, id);
  return h(
    "div",
    "case",
    h("p", "subject", testLabel(test), link),
    accepted && h("p", "notice", h("b", "", "Accepted: "), accepted),
    ...(finding ? findingView(finding) : failuresView(shown)),
    !accepted && isError && acceptFold(shown),
  );
}
