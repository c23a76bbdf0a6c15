// CSV files, whose text stays text in a spreadsheet. Cells are bytes, as a `file` is.

const FORMULA_START = /^[=+\-@\t\r\n ]/;
// A spreadsheet would also turn 1/2 into a date, and 007 into 7.
const NOT_PLAIN_TEXT = /^'*([=+\-@]|[\d.(][\d\s.,:/%()eE+-]*$)/;

const quoted = (cell) => (/[,;\t"\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
const unquoted = (cell) => (/^".*"$/s.test(cell) ? cell.slice(1, -1).replaceAll('""', '"') : cell);
const pathCell = (file) => (FORMULA_START.test(file) ? `./${file}` : file);
const textCell = (text) => toUtf8(NOT_PLAIN_TEXT.test(text) ? `'${text}` : text);
const textOfCell = (text) => (text.startsWith("'") && NOT_PLAIN_TEXT.test(text) ? text.slice(1) : text);

function downloadCsv(rows, name) {
  const text = rows.map((cells) => `${cells.map(quoted).join(",")}\n`).join("");
  download(new Blob([asBytes(text)], { type: "text/csv" }), name);
}

/** Each row's cells, and the line on which it starts. */
function parseCsv(text, separator) {
  const cellPattern = new RegExp(` *("(?:[^"]|"")*"|[^${separator}\\r\\n]*)(${separator}|\\r\\n?|\\n|$)`, "g");
  const rows = [];
  let [line, row] = [1, undefined];
  for (const [whole, cell, end] of text.matchAll(cellPattern)) {
    if (!row) rows.push((row = { line, cells: [] }));
    row.cells.push(unquoted(cell).replace(/^[ \t]+|[ \t]+$/g, ""));
    line += whole.split(/\r\n?|\n/).length - 1;
    if (end !== separator) row = undefined;
  }
  return rows;
}
