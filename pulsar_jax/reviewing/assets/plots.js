// The four diagnostic plots. `binning` is how many neighbouring bins and rows are averaged.

const TURNS = 2;
const FEWEST_CELLS = 8;
const PHASE_AXIS = { ...linearAxis("Phase (turns)", 0, TURNS), ticks: () => [0, 0.5, 1, 1.5, 2] };

function decodeCurve({ range: [low, high], steps }) {
  return steps.map((step) => low + ((high - low) * step) / page.encoding.curve_steps);
}

const mean = (values) => values.reduce((sum, value) => sum + value) / values.length;

/** Neighbours in nearly equal runs of about `binning`. */
function runsOf(values, binning) {
  const count = Math.max(Math.round(values.length / binning), Math.min(values.length, FEWEST_CELLS));
  const edge = (run) => Math.round((run * values.length) / count);
  return Array.from({ length: count }, (_, run) => values.slice(edge(run), edge(run + 1)));
}

function binnedImage(rows, binning) {
  if (binning === 1) return rows;
  const narrow = rows.map((row) => runsOf(row, binning).map(mean));
  const binned = runsOf(narrow, binning).map((run) => run[0].map((_, at) => mean(run.map((row) => row[at]))));
  const [low, high] = [Math.min(...binned.flat()), Math.max(...binned.flat())];
  return binned.map((row) => row.map((value) => (value - low) / (high - low || 1)));
}

function paddedAxis(title, values) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const padding = 0.07 * (high - low) || 1;
  return linearAxis(title, low - padding, high + padding);
}

/** Rows are equally tall, so a band with gaps is marked at some of its rows instead. */
function frequencyAxis(freqs) {
  const title = "Frequency (MHz)";
  const spacing = (freqs.at(-1) - freqs[0]) / (freqs.length - 1);
  if (freqs.every((freq, row) => Math.abs(freq - freqs[0] - row * spacing) < spacing / 2)) {
    return linearAxis(title, freqs[0] - spacing / 2, freqs.at(-1) + spacing / 2);
  }
  const marks = freqs.map((freq) => Number(freq.toPrecision(4)));
  return {
    title,
    ticks: (wanted) => marks.filter((_, row) => row % Math.ceil(freqs.length / wanted) === 0),
    share: (mark) => (marks.indexOf(mark) + 0.5) / freqs.length,
  };
}

function drawPanel(surface, panel, yAxis, binning) {
  const frame = new Frame(surface, PHASE_AXIS, yAxis);
  frame.image(binnedImage(decodeImage(panel), binning), colour("heat").split(/\s+/), TURNS);
}

const PLOTS = {
  profile: {
    draw(surface, profile, { binning }) {
      const inNoiseUnits = (run) => mean(run) * Math.sqrt(run.length);
      const turn = runsOf(decodeCurve(profile), binning).map(inNoiseUnits);
      const values = Array(TURNS).fill(turn).flat();
      const frame = new Frame(surface, PHASE_AXIS, paddedAxis("Intensity (σ)", turn));
      frame.curve(values.map((value, bin) => [(bin + 0.5) / turn.length, value]));
    },
  },
  dm_curve: {
    absence: "No DM curve: this file has no subbands.",
    draw(surface, curve, { dm }) {
      const values = decodeCurve(curve);
      const [low, high] = curve.dms;
      const dmAxis = linearAxis("DM (pc cm⁻³)", Math.min(low, dm), high);
      const frame = new Frame(surface, dmAxis, paddedAxis("Reduced χ²", values));
      frame.curve(values.map((value, at) => [low + ((high - low) * at) / (values.length - 1), value]));
      frame.line([[frame.x(dm), MARGIN.top], [frame.x(dm), frame.bottom]], "muted", { dashes: [3, 3] });
    },
  },
  time_phase: {
    absence: "This file has a single subint.",
    draw(surface, panel, { binning }) {
      const { duration_s, subints } = panel;
      const axis = duration_s ? linearAxis("Time (s)", 0, duration_s) : linearAxis("Subint", 0, subints);
      drawPanel(surface, panel, axis, binning);
    },
  },
  freq_phase: {
    absence: "This file has no subbands.",
    draw: (surface, panel, { binning }) => drawPanel(surface, panel, frequencyAxis(panel.freqs_mhz), binning),
  },
};

function drawPlots({ plots, dm }, binning) {
  for (const [name, { absence }] of Object.entries(PLOTS)) {
    const [canvas, note] = byId(name).querySelector(".plot").children;
    canvas.hidden = !plots?.[name];
    note.textContent = canvas.hidden ? (plots ? absence : "The file could not be read.") : "";
  }
  // Apart from the changes above, or the page would be laid out again for each plot.
  for (const [name, { draw }] of Object.entries(PLOTS)) {
    if (plots?.[name]) draw(onScreen(byId(name).querySelector("canvas")), plots[name], { dm, binning });
  }
}
