// The lines of source that a failure points to.

/** @typedef {{ label: string, source: Excerpt, tone: "pause" | "wrong" }} Marked */

/**
 * The lines of one file, with a label under each marked one.
 * @param {Marked[]} marked
 */
function listing(marked) {
  const texts = new Map(marked.flatMap(({ source }) => source.excerpt));
  const lines = [...texts].sort(([a], [b]) => a - b);
  const indents = lines.filter(([, text]) => text.trim()).map(([, text]) => text.search(/\S/));
  const indent = Math.min(...indents);
  const rows = lines.flatMap(([number, text], at) => {
    const here = marked.filter(({ source }) => source.line === number);
    const label = here.length > 0 && h("b", "", here.map((it) => it.label).join("; "));
    const parts = [h("span", "number", String(number)), h("span", "", text.slice(indent), label)];
    const gap = at > 0 && !texts.has(number - 1) && h("span", "", h("span", "number", "⋮"));
    return [gap, here[0] ? h("mark", here[0].tone, ...parts) : h("span", "", ...parts)];
  });
  // A line in a dependency has no excerpt, and neither has one in an old report.
  const named = marked.filter(({ source }, at) => at === 0 || !texts.has(source.line ?? 0));
  const places = named.map(({ label, source: { file, line } }) => {
    const place = h("span", "test", line ? `${file}:${line}` : file);
    return h("div", "", place, !texts.has(line ?? 0) && `: ${label}`);
  });
  const body = rows.length > 0 && h("pre", "", ...rows);
  return h("figure", "source", h("figcaption", "", ...places), body);
}

/**
 * Where the test failed, and where the trigger acts: a listing for each file.
 * @param {Failure & Partial<Finding>} failure
 */
function sourcesOf({ race, origin, test_line, location, excerpts = [] }) {
  /** @param {{ file: string, line: number }} place */
  const quoted = (place) => {
    const stored = excerpts.find(({ file, line }) => file === place.file && line === place.line);
    return stored ?? { ...place, excerpt: [] };
  };
  /** @type {Marked[]} */
  const all = [];
  if (test_line)
    all.push({ label: "the test calls it here", source: quoted(test_line), tone: "wrong" });
  if (location) all.push({ label: "it fails here", source: quoted(location), tone: "wrong" });
  if (race?.source) all.push({ label: "paused here", source: race.source, tone: "pause" });
  if (origin) all.push({ ...origin, tone: "pause" });
  const files = [...new Set(all.map(({ source }) => source.file))];
  const listings = files.map((file) => listing(all.filter(({ source }) => source.file === file)));
  return listings.length > 0 && h("div", "sources", ...listings);
}
