// A race: who did what during the pause, and the lines where it happened.

/** @param {number} micros */
function millis(micros) {
  const digits = Math.abs(micros) < 100_000 ? 1 : 0;
  return `${micros < 0 ? "−" : ""}${(Math.abs(micros) / 1000).toFixed(digits)}`;
}

/**
 * A lane for each task, with time running down. Rows are in order and not to scale, because the
 * steps that matter are microseconds apart and the pause is a thousand times longer.
 * @param {Race["lanes"]} lanes
 */
function timeline(lanes) {
  const steps = lanes.flatMap(({ events }, lane) => events.map((step) => ({ ...step, lane })));
  const ends = steps
    .filter(({ mark }) => mark === "pause")
    .map(({ at_us, length_us, lane }) => ({ at_us: at_us + length_us, lane, mark: "resume" }))
    .map((end) => ({ ...end, text: "goes on" }));
  // The sort is stable: at one instant, the end of a pause stays before the step that follows.
  const late = ends.filter(
    (end) => !steps.some((it) => it.mark === "pause" && it.at_us === end.at_us),
  );
  const rows = [...late, ...steps].sort((a, b) => a.at_us - b.at_us);

  const isHeld = lanes.map(() => false);
  const body = rows.map((step, at) => {
    if (step.mark === "pause") isHeld[step.lane] = late.some(({ lane }) => lane === step.lane);
    if (step.mark === "resume") isHeld[step.lane] = false;
    const cells = lanes.map(({ name }, lane) => {
      const held = isHeld[lane] ? "held" : "";
      if (lane !== step.lane) return h("td", held, h("span", "rail"));
      const flag = step.mark === "wrong" && h("strong", "", "went wrong");
      // A narrow page has no room for the names above the lanes.
      const who = rows[at - 1]?.lane !== lane && h("span", "who", prose(name));
      const words = h("div", "", who, prose(step.text), flag);
      return h("td", `${step.mark} ${held}`, h("span", "rail dot"), words);
    });
    return h("tr", "", h("th", { scope: "row" }, millis(step.at_us)), ...cells);
  });
  const names = lanes.map(({ name }) => h("th", { scope: "col" }, prose(name)));
  const head = h("thead", "", h("tr", "", h("th", { scope: "col" }, "ms"), ...names));
  const table = h("table", { "aria-label": "Timeline" }, head, h("tbody", "", ...body));
  return h("div", { class: "timeline", tabindex: "0" }, table);
}

/** @param {Race} race @param {Child} sources */
function raceView(race, sources) {
  const nature = race.nature === "ordering_window" ? "An ordering window" : "A time budget";
  const others = race.other_sites;
  const facts = [
    race.meanwhile,
    race.other_test && `It needs \`${race.other_test}\` beside it, in the same process.`,
    ...race.reasons,
    others > 0 && `A pause at ${count(others, "other site")} gives the same failure.`,
  ];
  return field(
    `${nature}: a pause of ${figure(race.smallest_pause_ms)} ms is enough`,
    h(
      "div",
      `race ${race.lanes.length > 2 ? "wide" : ""}`,
      race.lanes.length > 0 && timeline(race.lanes),
      sources,
    ),
    h("ul", "facts", ...facts.map((fact) => fact && h("li", "", prose(fact)))),
  );
}
