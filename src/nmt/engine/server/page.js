"use strict";
const ROWS_AT_ONCE = 100;

// All that a reload has to keep. `drafts` has the corrections that are typed but not saved, by their rows' keys.
const state = { key: "", pair: "", text: "", reviews: [], drafts: {}, ...JSON.parse(sessionStorage.getItem("nmt") ?? "{}") };
let models = [];

function remember() {
  try { sessionStorage.setItem("nmt", JSON.stringify(state)); }
  catch { sessionStorage.setItem("nmt", JSON.stringify({ ...state, reviews: [] })); }  // the files are too large for it
}

const $ = (selector, root = document) => root.querySelector(selector);
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const fromTemplate = (id) => $(id).content.firstElementChild.cloneNode(true);
const percent = (share) => `${Math.round(100 * share)}%`;
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
// A browser goes by the first letter, which may belong to a tag or a name.
const directionOf = (text) => text.split(/[\p{sc=Arabic}\p{sc=Hebrew}]/u).length > text.split(/\p{sc=Latin}/u).length ? "rtl" : "auto";
const chosenModel = () => models[$("#pair").selectedIndex];
const languagesOf = ({ source_lang, target_lang }) => ({ source_lang, target_lang });

// What the server says in these cases is meant for programs and for whoever runs it.
const REFUSALS = {
  401: "This server answers only the person who runs it. Ask them for a key.",
  403: "The server needs its key. Enter it at the top of the page, and try again.",
  413: "That is more than the server takes at once. Split it into smaller parts.",
  503: "The model could not be loaded. Tell whoever runs the server.",
};
// A message about a file may go on with advice for the command line, which has an option or a command in it.
const forReaders = (message) => message.replace(/, or [^.]*\(--[\w-]+\)/g, "").replace(/(?<=\. |^)[^.]*`[^`]* --[^`]*`[^.]*\./g, "").trim();

function askForKey() {
  $("#key-form").hidden = false;
  if (!document.activeElement.matches("textarea")) $("#key").focus();  // or it would get the rest of a sentence
}

async function ask(method, path, body) {
  const headers = { Authorization: `Bearer ${encodeURIComponent(state.key)}` };
  if (body && !(body instanceof File)) [headers["Content-Type"], body] = ["application/json", JSON.stringify(body)];
  const answer = await fetch(path, { method, headers, body }).catch(() => {
    throw new Error("The server does not answer. What you typed is kept, so try again when it is back.");
  });
  if (answer.status === 403) askForKey(); else $("#key-form").hidden = true;
  if (!answer.ok) {
    const { error = "The server has failed. Try again." } = await answer.json().catch(() => ({}));
    throw new Error(REFUSALS[answer.status] ?? forReaders(error));
  }
  if (method === "POST") $("#version").textContent = `Model: ${decodeURIComponent(answer.headers.get("X-NMT-Version"))}`;
  return answer;
}

// Each message stands beside the thing that it is about. `work` may return one. Resolves to whether it succeeded.
async function attempt(status, label, work, canRepeat = true) {
  const own = status.latest = {};
  status.classList.remove("failed");
  status.replaceChildren();
  const timer = setTimeout(() => status.latest === own && status.replaceChildren(label, make("progress")), 300);
  try {
    const message = await work();
    if (status.latest === own) status.textContent = message ?? "";
    return true;
  } catch (error) {
    if (status.latest !== own) return false;
    status.classList.add("failed");
    status.textContent = error.message;
    if (canRepeat) status.append(make("button", { textContent: "Try again", onclick: () => attempt(status, label, work) }));
    return false;
  } finally {
    clearTimeout(timer);
  }
}

function originOf({ origin, match, confidence }) {
  const names = { memory: "from the memory", match: `helped by a ${percent(match)} match`, model: "from the model", pivot: "through a third language" };
  if (origin === "file") return "from the file";
  return origin ? `${names[origin]}, confidence ${percent(confidence)}` : "";
}

// A source beside its translation. `save` stores a changed text, and `accept` one that the reader leaves as it is.
// `seen` hears that the reader has passed it.
function segmentView(key, segment, model, { save, accept, withdraw, seen }) {
  const view = fromTemplate("#segment"), field = $(".target", view);
  const isEdited = () => field.value.trim() !== segment.text.replaceAll("\r\n", "\n").trim();
  let saving = null;

  function refresh() {
    const doubts = segment.doubts ?? [];
    field.dir = directionOf(field.value);
    view.classList.toggle("doubtful", doubts.length > 0);
    view.classList.toggle("done", Boolean(segment.isDone) && !doubts.length);
    view.classList.toggle("edited", isEdited());
    $(".doubts", view).textContent = doubts.join("; ");
    $(".origin", view).textContent = isEdited() ? "not saved yet" : segment.isDone ? "reviewed" : originOf(segment);
    $(".save", view).hidden = !isEdited();
    if (isEdited()) state.drafts[key] = field.value; else delete state.drafts[key];
  }

  async function write(label, work) {
    const text = field.value, isSaved = await attempt($(".status", view), label, () => work(text), false);
    if (isSaved) Object.assign(segment, { text, isDone: true, doubts: seen ? segment.doubts : [] });
    refresh();
    seen?.();
    remember();
    return isSaved;
  }

  // Waits for what is on its way, and then stores what is left. Resolves to whether all is stored.
  async function store(accepts = false) {
    while (saving) await saving;
    if (isEdited()) saving = write("Saving", save);
    else if (accepts && accept && !(segment.isDone && !segment.doubts.length)) saving = write("Saving", accept);
    else return true;
    try { return await saving; } finally { saving = null; }
  }

  Object.assign($(".source", view), { textContent: segment.source, dir: directionOf(segment.source), lang: model.source_lang });
  $(".about", view).textContent = segment.about ?? "";
  Object.assign(field, { value: state.drafts[key] ?? segment.text, lang: model.target_lang, readOnly: !save });
  field.oninput = () => { refresh(); fit([field]); remember(); };
  field.onkeydown = async (event) => {
    if (event.key === "Escape") { field.value = segment.text; field.oninput(); }
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    if (!isEdited() && !accept) segment.doubts = [];
    if (!await store(true)) return;
    seen?.(view);
    const fields = [...view.closest("section, details").querySelectorAll(".target")];
    if (document.activeElement === field && !segment.doubts.length) fields[fields.indexOf(field) + 1]?.focus();
  };
  field.onfocus = () => bringIntoView(view);
  $(".save", view).onclick = view.store = () => store();
  view.show = (text) => {  // a text that the server has given it. What the reader is typing stays
    if (!isEdited()) field.value = text;
    Object.assign(segment, { text, isDone: true, doubts: [] });
    refresh();
    fit([field]);
  };
  $(".withdraw", view).hidden = !withdraw;
  $(".withdraw", view).onclick = (event) => event.detail > 1 || withdraw(view);  // a double click is one
  view.dataset.key = key;
  refresh();
  return view;
}

// A file's bar is pinned to the top, and is taller on a narrow screen.
function bringIntoView(row) {
  const bar = row.closest(".review")?.querySelector(".bar");
  if (!bar) return;
  row.style.scrollMarginTop = `${bar.offsetHeight + 4}px`;
  requestAnimationFrame(() => {
    const fits = row.offsetHeight < innerHeight - bar.offsetHeight, field = $(".target", row);
    field.style.scrollMarginTop = row.style.scrollMarginTop;
    (fits ? row : field).scrollIntoView({ block: "nearest" });
  });
}

function fit(fields) {
  for (const field of fields) field.style.height = "auto";
  const heights = fields.map((field) => field.scrollHeight + 2);
  fields.forEach((field, place) => { field.style.height = `${heights[place]}px`; });
}

function fill(list, views) {
  const focused = list.contains(document.activeElement) && document.activeElement.closest(".segment")?.dataset.key;
  list.replaceChildren(...views);
  fit([...list.querySelectorAll(".target")]);
  views.find((view) => view.dataset.key === focused)?.querySelector(".target").focus();
}

async function saveCorrection(model, { source, context, form }, target) {
  await ask("POST", "corrections", { ...languagesOf(model), source, target, context, form });
  if (!$("#saved").contains(document.activeElement)) listCorrections();
}

// Text

let latestText = 0;

function translateText() {
  const model = chosenModel(), own = ++latestText, parts = [$("#result"), $("#sentences")];
  if (!model) return;
  parts.forEach((part) => part.classList.add("stale"));
  $("#copy").disabled = true;
  attempt($("#text-status"), "Translating", async () => {
    const lines = await (await ask("POST", "sentences", { ...languagesOf(model), text: state.text })).json();
    if (own !== latestText) return;
    const show = () => { $("#result").textContent = lines.map((line) => line.map((each) => each.text).join(model.joiner)).join("\n"); };
    fill($("#sentences"), lines.flat().filter((each) => each.source).map((sentence) => {
      async function save(text) {
        await saveCorrection(model, sentence, text);
        for (const each of lines.flat()) if (each.source === sentence.source) each.text = text;
        show();
        return "Saved, and used from now on.";
      }
      return segmentView(`${model.name} ${sentence.source}`, sentence, model, { save: model.takes_corrections && save });
    }));
    show();
    Object.assign($("#result"), { lang: model.target_lang, dir: directionOf($("#result").textContent) });
    $("#copy").disabled = false;
    parts.forEach((part) => part.classList.remove("stale"));
  });
}

$("#source").oninput = () => {
  state.text = $("#source").value;
  remember();
  clearTimeout(translateText.timer);
  translateText.timer = setTimeout(translateText, 300);
};

$("#copy").onclick = () => {  // navigator.clipboard is missing on plain HTTP
  getSelection().selectAllChildren($("#result"));
  $("#text-status").textContent = document.execCommand("copy") ? "Copied." : "Press Ctrl+C to copy it.";
};

// Files

function reviewView(name, model) {
  const view = fromTemplate("#review");
  $("h3", view).textContent = name;
  $(".counts", view).textContent = model.name;
  for (const part of view.querySelectorAll(".download, .hint, .more")) part.hidden = true;
  $(".close", view).onclick = () => view.remove();
  $("#files").append(view);
  return view;
}

function showReview(review, view) {
  const { model, segments } = review, list = $(".segments", view), status = $(".bar .status", view);

  function count() {
    const left = segments.filter((each) => each.doubts.length).length;
    $(".counts", view).textContent = `${model.name}: ${counted(segments.length, "segment")}, ${left || "none"} to look at`;
  }

  const keyOf = (segment) => `${review.id} ${segment.number}`;

  function row(segment) {
    async function put(text) {
      const answer = await (await ask("PUT", `reviews/${review.id}/${segment.number}`, { text })).json();
      const rows = new Map([...list.children].map((each) => [each.dataset.key, each])), repeated = new Set(answer.repeated);
      for (const twin of segments.filter((each) => repeated.has(each.number))) {
        if (rows.has(keyOf(twin))) rows.get(keyOf(twin)).show(text); else Object.assign(twin, { text, isDone: true, doubts: [] });
      }
      return answer;
    }
    async function save(text) {
      const answer = await put(text);
      const saved = !model.takes_corrections ? "Saved in this file." : await saveCorrection(model, answer, answer.target).then(
        () => "Saved in this file, and used from now on.", (error) => `Saved in this file only. ${error.message}`);
      segment.doubts = answer.warnings;
      return saved;
    }
    async function accept(text) {
      await put(text);
      segment.doubts = [];
    }
    const seen = (passed) => { count(); if (passed === list.lastElementChild) showMore(); };
    return segmentView(keyOf(segment), segment, model, { save, accept, seen });
  }

  function showMore(size = ROWS_AT_ONCE) {
    const rows = segments.slice(list.children.length, list.children.length + size).map(row);
    list.append(...rows);
    fit(rows.map((each) => $(".target", each)));
    review.shown = list.children.length;
    $(".more", view).hidden = review.shown === segments.length;
  }

  $(".more", view).onclick = () => showMore();
  $(".download", view).onclick = () => attempt(status, "Writing the file", async () => {
    for (const row of list.children) {
      if (await row.store()) continue;
      $(".target", row).focus();
      throw new Error("A correction could not be saved. Fix it, or undo it with Escape.");
    }
    const link = make("a", { href: URL.createObjectURL(await (await ask("GET", `reviews/${review.id}`)).blob()), download: review.name });
    link.click();
    return `Downloaded as ${review.name}.`;
  }, false);
  $(".close", view).onclick = () => {
    if ($(".edited", list) && !confirm("Close it, and lose the corrections that are not saved?")) return;
    view.remove();
    state.reviews = state.reviews.filter((each) => each !== review);
    remember();
    ask("DELETE", `reviews/${review.id}`).catch(() => {});  // it expires by itself
  };
  for (const part of view.querySelectorAll(".download, .hint")) part.hidden = false;
  count();
  showMore(review.shown);
}

async function addFiles(files) {
  const model = chosenModel();
  if (!model) return;
  const views = files.map((file) => reviewView(file.name, model));
  views[0]?.scrollIntoView({ block: "nearest" });
  for (const view of views) $(".status", view).textContent = "Waiting for the file before it.";
  for (const [place, file] of files.entries()) {
    const view = views[place];
    await attempt($(".status", view), "Translating", async () => {
      const query = new URLSearchParams({ ...languagesOf(model), name: file.name });
      const review = { ...await (await ask("POST", `reviews?${query}`, file)).json(), model, title: file.name };
      if (!view.isConnected) return;
      const urgency = (each) => each.doubts.length ? each.confidence : 2;
      review.segments.sort((one, other) => urgency(one) - urgency(other));
      state.reviews.push(review);
      showReview(review, view);
      remember();
      if (!document.activeElement.matches("textarea")) $(".target", view).focus();
      return review.notes.map(forReaders).join(" ");
    });
  }
}

$("#file").onchange = () => { addFiles([...$("#file").files]); $("#file").value = ""; };
document.ondragover = (event) => { event.preventDefault(); document.body.classList.add("dragging"); };
document.ondragleave = () => document.body.classList.remove("dragging");
document.ondrop = (event) => {
  document.body.classList.remove("dragging");
  if (event.dataTransfer.files.length) { event.preventDefault(); addFiles([...event.dataTransfer.files]); }
};

// Saved corrections

// Those that were withdrawn on this page keep their rows until it is left, so that no other row moves under the pointer.
const withdrawn = new Map();

function savedView(key, correction, model) {
  const { source, target, context, form } = correction;
  const about = [context, form !== undefined && "one plural form"].filter(Boolean).join(" · ");
  const segment = { source, text: target, about };

  function showWithdrawn(view) {
    const undo = () => attempt($(".status", view), "Saving", async () => {
      await saveCorrection(model, correction, segment.text);
      withdrawn.delete(key);
      view.replaceWith(savedView(key, { ...correction, target: segment.text }, model));
      translateText();
    });
    view.classList.add("withdrawn");
    $(".target", view).readOnly = $(".withdraw", view).disabled = true;
    $(".status", view).replaceChildren("Withdrawn.", make("button", { className: "undo", textContent: "Undo", onclick: (event) => event.detail > 1 || undo() }));
  }

  async function withdraw(view) {
    $(".withdraw", view).disabled = true;
    const send = async () => { await ask("DELETE", "corrections", { ...languagesOf(model), source, context, form }); };
    if (!await attempt($(".status", view), "Withdrawing", send, false)) { $(".withdraw", view).disabled = false; return; }
    withdrawn.set(key, { model, correction: { ...correction, target: segment.text } });
    showWithdrawn(view);
    translateText();
  }

  const save = (text) => saveCorrection(model, correction, text).then(translateText).then(() => "Saved.");
  const view = segmentView(key, segment, model, { save, withdraw });
  if (withdrawn.has(key)) showWithdrawn(view);
  return view;
}

function listCorrections() {
  const model = chosenModel();
  if (!model || !$("#corrections").open) return;
  attempt($("#corrections-status"), "Loading", async () => {
    const listed = await (await ask("GET", `corrections?${new URLSearchParams(languagesOf(model))}`)).json();
    const rows = new Map(listed.reverse().map((each) => [`saved ${model.name} ${JSON.stringify([each.source, each.context, each.form])}`, each]));
    for (const [key, each] of withdrawn) {
      if (rows.has(key)) withdrawn.delete(key); else if (each.model.name === model.name) rows.set(key, each.correction);
    }
    fill($("#saved"), [...rows].map(([key, correction]) => savedView(key, correction, model)));
    return rows.size ? "" : `There are none for ${model.name}.`;
  });
}
$("#corrections").ontoggle = listCorrections;

// Starting

const start = () => attempt($("#start-status"), "Connecting", async () => {
  models = await (await ask("GET", "models")).json();
  $("#pair").replaceChildren(...models.map(({ name }) => new Option(name, name, false, name === state.pair)));
  $("#pair").onchange();
  if (!document.activeElement.matches("textarea")) $("#source").focus({ preventScroll: true });
});

$("#pair").onchange = () => {
  [state.pair, $("#source").lang] = [chosenModel().name, chosenModel().source_lang];
  remember();
  translateText();
  listCorrections();
};
$("#key-form").onsubmit = (event) => { event.preventDefault(); state.key = $("#key").value.trim(); remember(); start(); };
window.onresize = () => fit([...document.querySelectorAll(".target")]);
$("#source").value = state.text;
for (const review of state.reviews) showReview(review, reviewView(review.title, review.model));
start();
