// What each person said of a candidate, and the list of disagreements.

const DISPUTES_LISTED = 100;

function opinionChips(opinions) {
  return opinions.map((opinion) =>
    element(
      "span",
      { class: "opinion", "data-label": opinion.label, title: describe(opinion) },
      element("strong", {}, `${authorOf(opinion)}: ${opinion.label}`),
      opinion.note && ` ${opinion.note}`,
    ),
  );
}

function showOpinions(candidate, own) {
  const disputed = candidate.label === "disputed";
  const worthShowing = candidate.opinions.filter((each) => disputed || each !== own || each.source);
  byId("opinions").replaceChildren(...opinionChips(worthShowing));
  if (document.activeElement !== byId("note")) byId("note").value = own?.note ?? "";
}

/** One that is not on the page can be settled here too, though without its plots. */
function showDisputes(disputed, { onOpen, onSettle }) {
  const button = (text, attributes, onclick) => Object.assign(element("button", attributes, text), { onclick });
  const items = disputed.slice(0, DISPUTES_LISTED).map((subject) => {
    const settle = (label) =>
      button(capitalised(label), { "data-label": label }, () => onSettle(subject, label));
    const open = subject.rank
      ? button("Show", { class: "open" }, () => onOpen(subject))
      : element("span", { class: "hint" }, "Not on this page");
    return element(
      "li",
      {},
      element("p", {}, subject.path ?? fromUtf8(subject.file)),
      element("p", { class: "said" }, ...opinionChips(subject.opinions)),
      element("p", { class: "actions" }, open, ...LABELS.map(settle)),
    );
  });
  const more = disputed.length - items.length;
  if (more) items.push(element("li", {}, `and ${counted(more)} more`));
  byId("disputes").querySelector("ul").replaceChildren(...items);
  if (!disputed.length) byId("disputes").close();
}
