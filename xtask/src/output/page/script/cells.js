// What each cell of the grid says. Nothing is called passed unless the report shows it was tried.

/** @returns {Column[]} */
function gridColumns() {
  const families = [...new Set(report.conditions.map(({ family }) => family))];
  const conditions = families.flatMap((name) =>
    report.conditions.filter((it) => it.family === name),
  );
  return [
    ...extras.stage_columns.map((column) => ({ group: "runs", ...column })),
    ...conditions.map((condition) => {
      const { family: group, name, trigger: about } = condition;
      return { group, name, about, stage: "conditions", condition };
    }),
  ];
}

/** @param {Finding} finding */
const conditionsOf = ({ id }) => extras.finding_columns[id]?.conditions ?? [];

/**
 * Once one time zone has failed a test, the hunt tries no other on it.
 * @param {Test} test @param {Condition} condition
 */
function failedSibling(test, { name }) {
  const cause = extras.condition_causes[name];
  const isSibling = (/** @type {string} */ other) => extras.condition_causes[other] === cause;
  return cause && test.findings.flatMap(conditionsOf).find(isSibling);
}

/** @param {Finding} finding @param {Column} column */
function belongsTo(finding, { stage, condition }) {
  if (condition) return conditionsOf(finding).includes(condition.name);
  return stage === extras.finding_columns[finding.id]?.stage;
}

/** @param {Test} test @param {Column} column @returns {string | undefined} */
function whyUntried(test, { stage, condition }) {
  if (condition?.not_tried) return condition.not_tried;
  if (!extras.stages.includes(stage) && test.thorough?.includes(stage)) return undefined;
  if (!extras.stages.includes(stage)) return "it was not in this hunt's plan";
  if (test.ruled_out?.some((it) => it === condition?.name || it === (condition?.family ?? stage))) {
    return "ruled out, since a recorded run shows that it cannot matter";
  }
  const sibling = condition && failedSibling(test, condition);
  if (sibling) return `it would only repeat the failure with ${sibling}`;
  const own = test.not_tried ?? [];
  const isConditionName = (/** @type {string} */ what) => {
    return report.conditions.some(({ name }) => name === what);
  };
  const omission = [...own, ...report.not_tried].find((it) => {
    return isConditionName(it.what) ? it.what === condition?.name : it.stage === stage;
  });
  if (omission) return `${omission.what}: ${omission.reason}`;
  if (test.tried.includes(stage)) return undefined;
  return test.verdict === "broken" ? "the test always fails" : "the hunt ended first";
}

/** @param {Test} test @param {Column} column @returns {Cell} */
function cellOf(test, column) {
  if (test.verdict === "broken" && column.stage === "baseline") {
    return { state: test.accepted ? "noted" : "failed", words: "always fails", link: test.id };
  }
  const findings = test.findings.filter((finding) => belongsTo(finding, column));
  const finding = findings.find((it) => standingOf(it) === "error") ?? findings[0];
  if (finding) {
    const standing = standingOf(finding);
    const isError = standing === "error";
    const words = `failed${isError ? "" : ` (${standing})`}: ${finding.trigger}`;
    return { state: isError ? "failed" : "noted", words, link: finding.id };
  }
  const why = whyUntried(test, column);
  if (why === undefined) return { state: "passed", words: "passed" };
  return { state: "untried", words: `not tried: ${why}` };
}
