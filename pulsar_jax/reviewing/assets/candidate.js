// The current candidate's name, numbers and badges.

/** Hours or degrees, as in 05:34:32. */
function sexagesimal(value) {
  const seconds = Math.round(3600 * Math.abs(value));
  const parts = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60, seconds % 60];
  return parts.map((part) => String(part).padStart(2, "0")).join(":");
}

function whereabouts({ path, name, ra_deg, dec_deg }) {
  const position = `RA ${sexagesimal(ra_deg / 15)}, Dec ${dec_deg < 0 ? "−" : "+"}${sexagesimal(dec_deg)}`;
  return [ra_deg !== null && position, path.slice(0, -name.length) || "./"].filter(Boolean).join(" · ");
}

function knownText({ pulsar, harmonic, basis }) {
  const doubt = basis === "no position" ? "Perhaps" : "Known:";
  const notes = [harmonic && harmonic !== "1" && `harmonic ${harmonic}`, basis === "no position" && basis];
  return [`${doubt} ${pulsar}`, ...notes.filter(Boolean)].join(", ");
}

function badges(candidate, label) {
  const repeats = repeatsOf(candidate);
  const repeatText = `Repeat ${repeats.indexOf(candidate) + 1} of ${repeats.length}`;
  return [
    label && element("span", { class: "badge", "data-label": label }, capitalised(label)),
    candidate.known && element("span", { class: "badge known" }, knownText(candidate.known)),
    repeats.length > 1 && element("button", { class: "badge repeat", title: "Next repeat (R)" }, repeatText),
  ].filter(Boolean);
}

function showCandidate(candidate, label) {
  const texts = {
    name: candidate.name,
    whereabouts: whereabouts(candidate),
    period: significant(candidate.period_ms, 8),
    dm: fixed(candidate.dm, 2),
    snr: fixed(candidate.snr, 1),
    score: fixed(candidate.score, 3),
    logit: fixed(candidate.logit, 1),
    problem: candidate.problem && `${candidate.path}: ${candidate.problem}`,
  };
  for (const [id, text] of Object.entries(texts)) byId(id).textContent = text;
  byId("name").title = byId("whereabouts").title = candidate.path;
  byId("problem").hidden = !candidate.problem;
  byId("badges").replaceChildren(...badges(candidate, label));
}
