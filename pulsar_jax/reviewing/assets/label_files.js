// Label files: the export, and a colleague's file that is imported.

const KIND_OF_CELL = new Map(page.label_files.kinds);
const HEADER_SEARCH_ROWS = 50;
const MAX_IMPORT_MB = 20;

class FileError extends Error {}

/** Gives the number of rows. */
function downloadLabels(subjects) {
  const rows = subjects.flatMap(({ file, opinions, label }) =>
    opinions.map((opinion) => [pathCell(file), ...opinionCells(opinion, label === "disputed")]),
  );
  if (rows.length) downloadCsv([["path", "label", "labeller", "note"], ...rows], "labels.csv");
  return rows.length;
}

/** [name, opinion] for each label in a file. Throws a FileError if any row is wrong. */
async function readLabelFile(source) {
  if (source.size > MAX_IMPORT_MB * 1e6) throw new FileError(`it is over the limit of ${MAX_IMPORT_MB} MB`);
  const text = asCharacters(new Uint8Array(await source.arrayBuffer())).replace(/^\xef\xbb\xbf/, "");
  if (text.includes("\0")) throw new FileError("it is not UTF-8 text; save it as CSV in UTF-8");
  const { rows, header, columns } = findTable(text);
  if (header[columns.name].startsWith("png")) throw new FileError("give CandyJar's files to review --labels");
  return rows.flatMap((row) => labelsInRow(row, header, columns, source.name));
}

/** None for a blank row, a comment or a repeated header. */
function labelsInRow({ line, cells }, header, columns, sourceName) {
  const cellIn = (column) => cells[columns[column]] ?? "";
  const refusal = (cause) => new FileError(`line ${line}: ${cause}`);
  const label = cellIn("label");
  // A quote left open swallows the rows after it.
  if (cells.some((cell) => /\n.*\.\w+[,;\t|]/.test(cell))) throw refusal("a quote is not closed");
  if (!label || headingOf(label) === header[columns.label]) return [];
  const kind = kindOf(label);
  if (kind === undefined && cells[0].startsWith("#")) return [];
  if (kind === undefined) throw refusal(`“${fromUtf8(label)}” is not a label`);
  if (!cellIn("name")) throw refusal("the path is empty");
  if (cells.slice(header.length).some(Boolean)) throw refusal("more cells than columns");
  const note = fromUtf8(`${cellIn("note")} ${cellIn("pulsar")}`).trim().replace(/\s+/g, " ");
  const opinion = opinionFromFile([kind, fromUtf8(cellIn("labeller")), note, sourceName]);
  return kind ? [[cellIn("name"), opinion]] : [];
}

const headingOf = (cell) => fromUtf8(cell).replace(/^#/, "").trim().toLowerCase().replace(/[\s_-]+/g, "_");

function kindOf(cell) {
  const number = Number(fromUtf8(cell).replace(",", ".").replace("−", "-"));
  return KIND_OF_CELL.get(Number.isNaN(number) ? headingOf(cell) : number);
}

/** The rows beneath the header, its headings, and the position of each column. */
function findTable(text) {
  for (const separator of ",;\t|") {
    const rows = parseCsv(text, separator);
    for (const [at, { cells }] of rows.slice(0, HEADER_SEARCH_ROWS).entries()) {
      const header = cells.map(headingOf);
      const position = (allowed) => header.indexOf(allowed.find((heading) => header.includes(heading)));
      const wanted = Object.entries(page.label_files.columns);
      const columns = Object.fromEntries(wanted.map(([column, allowed]) => [column, position(allowed)]));
      if (columns.name >= 0 && columns.label >= 0) return { rows: rows.slice(at + 1), header, columns };
    }
  }
  throw new FileError("it has no header with path and label; review --labels reads more layouts");
}

const partsOf = (file) => file.split("/").filter((part) => !["", ".", ".."].includes(part));
const endsWithParts = (parts, end) => end.every((part, at) => part === parts.at(at - end.length));

/** Gives a function from a name in a label file to today's file, or to that name if it fits no candidate. */
function fileFinder(subjects) {
  const files = new Set(subjects.map(({ file }) => file));
  const inScores = subjects.filter(({ tail_parts }) => tail_parts);
  const byBaseName = grouped(inScores, ({ file }) => partsOf(file).at(-1));
  return (name) => {
    const written = name.replace(/^(\.\/)+/, "");
    if (files.has(written)) return written;
    const parts = partsOf(written.replaceAll("\\", "/"));
    const fitting = (byBaseName.get(parts.at(-1)) ?? []).filter((subject) => isNamedBy(parts, subject));
    return fitting.length === 1 ? fitting[0].file : written;
  };
}

/** A colleague may have worked from another directory, but a label must never pass to another beam's file. */
function isNamedBy(parts, { file, tail_parts }) {
  const given = partsOf(file);
  const real = /^(\/|\.\.\/)/.test(file) ? given : [...partsOf(percentDecoded(page.directory)), ...given];
  if (parts.length < Math.min(tail_parts, given.length)) return false;
  return endsWithParts(real, parts) || (given.length > 1 && endsWithParts(parts, given));
}
