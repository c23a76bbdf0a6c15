// The page's data, and the small helpers that every other script uses.

const byId = (id) => document.getElementById(id);

const page = JSON.parse(byId("data").textContent);
byId("data").remove();

const candidates = page.candidates;
candidates.forEach((candidate, index) => {
  candidate.rank = index + 1;
  candidate.name = candidate.path.slice(candidate.path.lastIndexOf("/") + 1);
});

const groups = new Map();
for (const candidate of candidates.filter((each) => each.group !== null)) {
  if (!groups.has(candidate.group)) groups.set(candidate.group, []);
  groups.get(candidate.group).push(candidate);
}

/** The candidate and its repeats and harmonics, best first. */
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

const fixed = (value, decimals) => value?.toFixed(decimals) ?? "–";
const counted = (count) => count.toLocaleString("en");
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

/** To about so many digits, and never with an exponent. */
function significant(value, digits) {
  const whole = Math.floor(Math.log10(Math.max(Math.abs(value), 1))) + 1;
  return fixed(value, Math.max(digits - whole, 0));
}
