// The contrast of all that a page shows, by the formula of WCAG 2.

/**
 * Runs in the page. Gives the number of things measured, and each that is too faint: text under 4.5,
 * and marks and outlines that carry meaning under 3.
 */
export function faintParts() {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  /** @param {string[]} layers Colours, the lowest first. */
  const luminance = (layers) => {
    if (!canvas) throw new Error("there is no canvas");
    for (const colour of ["white", ...layers]) {
      canvas.fillStyle = colour;
      canvas.fillRect(0, 0, 1, 1);
    }
    const [red = 0, green = 0, blue = 0] = [...canvas.getImageData(0, 0, 1, 1).data]
      .map((byte) => byte / 255)
      .map((it) => (it <= 0.04045 ? it / 12.92 : ((it + 0.055) / 1.055) ** 2.4));
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  };
  /** @param {Element | null} element @returns {string[]} */
  const behind = (element) =>
    element ? [...behind(element.parentElement), getComputedStyle(element).backgroundColor] : [];

  let measured = 0;
  const faint = new Set();
  /** @param {Element} element @param {string} colour @param {string[]} ground @param {number} least */
  const measure = (element, colour, ground, least) => {
    if (!element.checkVisibility()) return;
    const pair = [luminance([...ground, colour]), luminance(ground)];
    const ratio = (Math.max(...pair) + 0.05) / (Math.min(...pair) + 0.05);
    measured++;
    if (ratio < least) faint.add(`${element.localName}.${element.className}: ${ratio.toFixed(2)}`);
  };

  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const { parentElement: element, textContent } = texts.currentNode;
    if (!element || !textContent?.trim()) continue;
    measure(element, getComputedStyle(element).color, behind(element), 4.5);
  }
  /** @type {[string, string | null, "backgroundColor" | "borderTopColor" | "color", number][]} */
  const marks = [
    ["input[placeholder]", "::placeholder", "color", 4.5],
    ["input[type=search], select, .unreached", null, "borderTopColor", 3],
    [".shares span, .meter, .meter span", null, "backgroundColor", 3],
    [".bar span:not(.unreached)", null, "backgroundColor", 3],
    [".grid td", "::before", "backgroundColor", 3],
    [".dot", "::after", "backgroundColor", 3],
  ];
  for (const [selector, pseudo, property, least] of marks) {
    for (const element of document.querySelectorAll(selector)) {
      // The failed share of a meter is told from the card, since the figure stands beside it.
      const ground = pseudo ? element : (element.closest(".meter") ?? element).parentElement;
      measure(element, getComputedStyle(element, pseudo)[property], behind(ground), least);
    }
  }
  return { measured, faint: [...faint] };
}
