// Saves the filtered list as a table, and a candidate as a figure.

const LIST_NUMBERS = ["score", "logit", "period_ms", "dm", "snr", "ra_deg", "dec_deg"];
const FIGURE = { width: 900, heading: 74, caption: 22, plotHeights: [190, 320], padding: 12, scale: 2 };

const numberCell = (value) => (value === null ? "" : String(Number(value.toPrecision(10))));

/** The other commands read it as scores. */
function downloadList(some) {
  const header = ["path", ...LIST_NUMBERS, "known_as", "detections", "label"];
  const rows = some.map((candidate) => [
    pathCell(candidate.file),
    ...LIST_NUMBERS.map((column) => numberCell(candidate[column])),
    textCell(candidate.known ? knownText(candidate.known) : ""),
    String(candidate.detections),
    candidate.label === "disputed" ? "unsure" : (candidate.label ?? ""),
  ]);
  downloadCsv([header, ...rows], "list.csv");
}

/** Dark on white and of one size, whatever the window. */
function downloadFigure(candidate, binning) {
  const { width, heading, caption, plotHeights, padding, scale } = FIGURE;
  const height = heading + plotHeights.reduce((sum, each) => sum + caption + each, 0) + padding;
  const canvas = element("canvas", { width: scale * width, height: scale * height });
  const pen = canvas.getContext("2d");
  pen.scale(scale, scale);
  document.documentElement.classList.add("on-paper");
  pen.fillStyle = colour("card");
  pen.fillRect(0, 0, width, height);
  drawFigureHeading(pen, candidate);
  Object.keys(PLOTS).forEach((name, at) => {
    const [row, plotWidth] = [Math.floor(at / 2), width / 2 - padding];
    const top = heading + row * (caption + plotHeights[0]);
    const box = { left: padding + (at % 2) * plotWidth, top, width: plotWidth, height: plotHeights[row] };
    drawFigurePlot(pen, name, box, candidate, binning);
  });
  document.documentElement.classList.remove("on-paper");
  canvas.toBlob((blob) => download(blob, `${candidate.name}.png`));
}

function write(pen, text, left, top, { font = "12px", colourName = "text" } = {}) {
  Object.assign(pen, { font: `${font} ${TYPEFACE}`, fillStyle: colour(colourName), textBaseline: "top" });
  pen.fillText(text, left, top, FIGURE.width - left - FIGURE.padding);
}

function drawFigureHeading(pen, candidate) {
  const left = FIGURE.padding + MARGIN.left;
  const facts = Object.values(factsOf(candidate)).map((fact) => fact.join(" "));
  const marks = [positionText(candidate), candidate.known && knownText(candidate.known)];
  write(pen, candidate.name, left, 14, { font: "600 16px" });
  write(pen, facts.join("   ·   "), left, 37);
  write(pen, marks.filter(Boolean).join("   ·   "), left, 54, { colourName: "muted" });
}

function drawFigurePlot(pen, name, { left, top, width, height }, { plots, dm }, binning) {
  const { draw, absence } = PLOTS[name];
  const title = byId(name).querySelector("figcaption").textContent;
  write(pen, title, left + MARGIN.left, top + 10, { font: "600 12px" });
  if (!plots[name]) return write(pen, absence, left + MARGIN.left, top + height / 2, { colourName: "muted" });
  const canvas = element("canvas", {});
  draw({ canvas, width, height, scale: FIGURE.scale }, plots[name], { dm, binning });
  pen.drawImage(canvas, left, top + FIGURE.caption, width, height);
}
