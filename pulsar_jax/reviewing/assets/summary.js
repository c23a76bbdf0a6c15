// What the page holds, and how far the labelling has got.

function describeSource() {
  const { files, pick, total, unread } = page;
  const source = files.length > 1 ? `${files[0]} and ${files.length - 1} more` : files[0];
  const count = counted(pick.count);
  const choice = pick.way === "best" ? `The best ${count}` : `The ${count} most worth labelling,`;
  const disputed = candidates.length - pick.count;
  const parts = [
    `${choice} of ${counted(total)} in ${source}`,
    pick.skipped && `skipping ${counted(pick.skipped)} labelled`,
    disputed && `and ${counted(disputed)} whose labels disagreed`,
  ];
  document.title = `${source} · Candidate review`;
  byId("source").textContent = byId("source").title = parts.filter(Boolean).join(", ");
  byId("show-unread").hidden = !unread.count;
  byId("show-unread").textContent = `${counted(unread.count)} not scored or not read`;
  const more = unread.count - unread.first.length;
  const lines = more ? [...unread.first, `and ${counted(more)} more`] : unread.first;
  byId("unread").querySelector("ul").append(...lines.map((line) => element("li", {}, line)));
  byId("why").title = byId("how-to-read").textContent = page.explanation.how_to_read;
}

function drawProgress(current, disputedCount) {
  const given = candidates.map(({ label }) => label).filter(Boolean);
  const countOf = (label) => given.filter((each) => each === label).length;
  byId("progress-text").textContent = `${counted(given.length)} of ${counted(candidates.length)} labelled`;
  const share = (label) => `width: ${(100 * countOf(label)) / candidates.length}%`;
  const bars = KINDS.map((label) => element("span", { "data-label": label, style: share(label) }));
  byId("progress-bar").replaceChildren(...bars);
  for (const button of byId("verdicts").children) {
    button.lastElementChild.textContent = countOf(button.dataset.label);
    button.setAttribute("aria-pressed", current?.label === button.dataset.label);
  }
  byId("show-disputes").hidden = !disputedCount;
  byId("show-disputes").textContent = plural(disputedCount, "disagreement");
}
