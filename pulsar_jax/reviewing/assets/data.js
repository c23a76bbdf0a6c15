// The page's data, and the small helpers that every other script uses.

const byId = (id) => document.getElementById(id);

const page = JSON.parse(byId("data").textContent);
byId("data").remove();

// A `file` is a path as bytes, one to a character, since a name need not be UTF-8.
const percentDecoded = (text) => text.replace(/%(..)/g, (_, hex) => String.fromCharCode(parseInt(hex, 16)));
const asBytes = (file) => Uint8Array.from(file, (character) => character.charCodeAt(0));
const fromUtf8 = (file) => new TextDecoder().decode(asBytes(file));
const asCharacters = (bytes) => Array.from(bytes, (byte) => String.fromCharCode(byte)).join("");
const toUtf8 = (text) => asCharacters(new TextEncoder().encode(text));

const { candidates, carried } = page;
for (const subject of [...candidates, ...carried]) subject.file = percentDecoded(subject.file);
candidates.forEach((candidate, index) => {
  candidate.rank = index + 1;
  candidate.name = candidate.path.slice(candidate.path.lastIndexOf("/") + 1);
});

/** A map from each key to the items that have it. */
function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    if (!groups.has(keyOf(item))) groups.set(keyOf(item), []);
    groups.get(keyOf(item)).push(item);
  }
  return groups;
}

const groups = grouped(candidates.filter((each) => each.group !== null), (each) => each.group);

/** The candidate and those of its repeats and harmonics that are on the page, best first. */
const repeatsOf = (candidate) => groups.get(candidate.group) ?? [candidate];

/** Strings among the children become text, never markup. */
function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined) made.setAttribute(name, value);
  }
  made.append(...children);
  return made;
}

function download(blob, name) {
  element("a", { href: URL.createObjectURL(blob), download: name }).click();
}

const fixed = (value, decimals) => value?.toFixed(decimals) ?? "–";
const counted = (count) => count.toLocaleString("en");
const plural = (count, noun) => `${counted(count)} ${noun}${count === 1 ? "" : "s"}`;
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

/** To about so many digits, and never with an exponent. */
function significant(value, digits) {
  const whole = Math.floor(Math.log10(Math.max(Math.abs(value), 1))) + 1;
  return fixed(value, Math.max(digits - whole, 0));
}
