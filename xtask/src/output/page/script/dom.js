// The data, and the few ways in which it gets onto the page. None of them parses HTML.

/** @param {string} id */
const embedded = (id) => document.getElementById(id)?.textContent ?? "null";
/** @type {HuntReport} */
const report = JSON.parse(embedded("report"));
/** @type {Extras} */
const extras = JSON.parse(embedded("extras"));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Record<string, string>} attributes A class, or attributes by name.
 * @param {...Child} children
 */
function h(tag, attributes, ...children) {
  const element = document.createElement(tag);
  const named = typeof attributes === "string" ? { class: attributes } : attributes;
  for (const [name, value] of Object.entries(named)) {
    if (value) element.setAttribute(name, value);
  }
  for (const child of children) {
    if (child) element.append(typeof child === "string" ? visible(child) : child);
  }
  return element;
}

/**
 * Without colour codes, and with a picture for each character that would hide or reorder text.
 * @param {string} text
 */
function visible(text) {
  // biome-ignore-start lint/suspicious/noControlCharactersInRegex: they are what it looks for
  return text
    .replace(/\x1b\[[0-9;]*[mK]|\r(?=\n)/g, "")
    .replace(/[\0-\x08\x0b-\x1f]/g, (code) => String.fromCharCode(0x2400 + code.charCodeAt(0)))
    .replace(/[\u202a-\u202e\u2066-\u2069]/g, "\ufffd");
  // biome-ignore-end lint/suspicious/noControlCharactersInRegex: as above
}

/**
 * A sentence in which `backticks` mark code.
 * @param {string} text
 */
function prose(text) {
  const parts = text.split(/`([^`]+)`/);
  return h("span", "", ...parts.map((part, at) => (at % 2 ? h("code", "", part) : part)));
}

/** @param {number} value */
const figure = (value) => value.toLocaleString("en-US");

/** @param {number} value @param {string} noun */
const count = (value, noun) => `${figure(value)} ${noun}${value === 1 ? "" : "s"}`;

/**
 * As the terminal and the settings file name it.
 * @param {Test} test
 */
function testName(test) {
  const isAlone = test.target_kind === "command" || test.name === test.target;
  return isAlone ? test.name : `${test.target} ${test.name}`;
}

/** @param {Test} test */
function testLabel(test) {
  const target = testName(test) !== test.name && h("span", "dim", `${test.target} `);
  // A long name breaks between its words, and is never cut: its end tells it from its neighbours.
  const words = test.name.split(/(?<=::|_)/).flatMap((word) => [word, h("wbr", "")]);
  return h("span", { class: "test", title: `package ${test.package}` }, target, ...words);
}

/** @param {string} label @param {(pressed: HTMLButtonElement) => void} action */
function button(label, action) {
  const element = h("button", { type: "button" }, label);
  element.addEventListener("click", () => action(element));
  return element;
}

/** @param {string} title @param {...Child} body */
const field = (title, ...body) => h("div", "field", h("h4", "", title), ...body);

/**
 * Text that may scroll, so the keyboard must be able to reach it.
 * @param {string} className @param {...Child} body
 */
const block = (className, ...body) => h("pre", { class: className, tabindex: "0" }, ...body);

/**
 * A `<details>` whose body is made when it is first opened.
 * @param {string} className @param {Child[]} summary @param {() => Node} makeBody
 */
function folded(className, summary, makeBody) {
  const element = h("details", className, h("summary", "", ...summary));
  const fill = () => {
    if (element.children.length === 1) element.append(makeBody());
  };
  // `toggle` comes a task later than the click, which would show an empty body for a frame.
  element.addEventListener("click", fill);
  element.addEventListener("toggle", fill);
  const open = () => {
    fill();
    element.open = true;
  };
  return { element, open };
}

/** @param {string} what @param {string} text */
function copyable(what, text) {
  const shown = h("pre", "", text);
  const copy = button("Copy", async (pressed) => {
    try {
      await navigator.clipboard.writeText(text);
      pressed.textContent = "Copied";
    } catch {
      // A page that is served over plain HTTP has no `navigator.clipboard`.
      getSelection()?.selectAllChildren(shown);
      pressed.textContent = document.execCommand("copy") ? "Copied" : "Selected";
    }
  });
  copy.setAttribute("aria-label", `Copy ${what}`);
  copy.setAttribute("aria-live", "polite");
  copy.addEventListener("blur", () => (copy.textContent = "Copy"));
  return h("div", "copyable", shown, copy);
}
