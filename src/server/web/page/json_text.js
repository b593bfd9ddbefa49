// Takes JSON apart without reading its numbers, which JSON.parse would round.

/**
 * The members of an object, each with the text of its value. `null` has none.
 * @param {string} text Valid JSON.
 */
export function membersOf(text) {
  /** @type {Map<string, string>} */
  const members = new Map();
  let [depth, start, colon] = [0, 0, 0];
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (character === '"') {
      for (at++; at < text.length && text[at] !== '"'; at++) if (text[at] === "\\") at++;
    } else if (depth === 1 && character === ":") {
      colon = at;
    } else if (depth === 1 && colon > start && (character === "," || character === "}")) {
      members.set(JSON.parse(text.slice(start, colon)), text.slice(colon + 1, at).trim());
      start = at + 1;
    } else if (character === "{" || character === "[") {
      if (++depth === 1) start = at + 1;
    } else if (character === "}" || character === "]") {
      depth--;
    }
  }
  return members;
}
