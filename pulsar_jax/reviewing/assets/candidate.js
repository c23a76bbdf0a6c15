// The current candidate's name, numbers, badges, and the reasons for its score.

const LEAST_FULL_BAR = 4; // in logits, so that small effects look small

/** Hours or degrees, as in 05:34:32. */
function sexagesimal(value) {
  const seconds = Math.round(3600 * Math.abs(value));
  const parts = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60, seconds % 60];
  return parts.map((part) => String(part).padStart(2, "0")).join(":");
}

function positionText({ ra_deg, dec_deg }) {
  if (ra_deg === null) return "";
  return `RA ${sexagesimal(ra_deg / 15)}, Dec ${dec_deg < 0 ? "−" : "+"}${sexagesimal(dec_deg)}`;
}

const isFirm = ({ basis }) => ["position", ""].includes(basis);

function knownText(known) {
  const { pulsar, b_name, harmonic, basis } = known;
  const name = b_name && b_name !== pulsar ? `${pulsar} (${b_name})` : pulsar;
  const doubt = !isFirm(known) && (basis === "group" ? "through its group" : basis);
  const notes = [harmonic && harmonic !== "1" && `harmonic ${harmonic}`, doubt];
  return [`${doubt ? "Perhaps" : "Known:"} ${name}`, ...notes.filter(Boolean)].join(", ");
}

function repeatBadge(candidate) {
  const { detections } = candidate;
  const repeats = repeatsOf(candidate);
  if (repeats.length === 1) {
    const text = detections > 1 ? `Seen ${counted(detections)} times, once here` : "Repeats in other scores";
    return element("span", { class: "badge repeat" }, text);
  }
  const elsewhere = detections > repeats.length ? ` here, ${counted(detections)} in all` : "";
  const text = `Repeat ${repeats.indexOf(candidate) + 1} of ${repeats.length}${elsewhere}`;
  return element("button", { class: "badge repeat", title: "Next repeat (R)" }, text);
}

function badges(candidate, isListed) {
  const { label, known } = candidate;
  const advice = label === "disputed" ? ": your label settles it" : "";
  return [
    label && element("span", { class: "badge", "data-label": label }, capitalised(label) + advice),
    known && element("span", { class: "badge known" }, knownText(known)),
    candidate.repeated && repeatBadge(candidate),
    !isListed && element("span", { class: "badge warning" }, "Outside the filters"),
  ].filter(Boolean);
}

/** [title, text] for each of the numbers in the heading. */
function factsOf({ period_ms, dm, snr, score, logit }) {
  return {
    period: ["Period (ms)", significant(period_ms, 8)],
    dm: ["DM (pc cm⁻³)", fixed(dm, 2)],
    snr: ["S/N", fixed(snr, 1)],
    score: ["Score", fixed(score, 3)],
    logit: ["Logit", fixed(logit, 1)],
  };
}

function effectText(effect) {
  return effect === null ? "missing" : `${effect <= -0.05 ? "−" : "+"}${Math.abs(effect).toFixed(1)}`;
}

function reasons({ effects, unexplained }) {
  if (!effects) return [element("p", {}, `Not explained, because ${unexplained}.`)];
  const full = Math.max(LEAST_FULL_BAR, ...Object.values(effects).map(Math.abs));
  return Object.entries(page.explanation.titles).map(([part, title]) => {
    const effect = effects[part];
    const bar = element("i", { style: `width: ${(50 * Math.abs(effect)) / full}%` });
    return element(
      "div",
      { class: effect < 0 ? "against" : "for", "data-part": part },
      element("span", {}, title),
      element("strong", {}, effectText(effect)),
      element("span", { class: "bar" }, bar),
    );
  });
}

function showCandidate(candidate, isListed) {
  const { name, path, rank, problem } = candidate;
  const directory = path.slice(0, -name.length) || "./";
  byId("name").textContent = name;
  const whereabouts = [`#${rank}`, positionText(candidate), directory];
  byId("whereabouts").textContent = whereabouts.filter(Boolean).join(" · ");
  byId("name").title = byId("whereabouts").title = path;
  const fact = ([id, [title, text]]) =>
    element("div", {}, element("dt", {}, title), element("dd", { id }, text));
  byId("facts").replaceChildren(...Object.entries(factsOf(candidate)).map(fact));
  byId("problem").textContent = `${path}: ${problem}`;
  byId("problem").hidden = !problem;
  byId("badges").replaceChildren(...badges(candidate, isListed));
  byId("reasons").replaceChildren(...reasons(candidate));
}
