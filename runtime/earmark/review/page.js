"use strict";
// Text from the data enters the page only as text nodes and properties, never as markup.

const RECORDINGS_PER_PAGE = 25;
const ROWS_AT_FIRST = 200;
const LEAST_PIXELS_PER_SECOND = 36;
const LANE_PIXELS = 22;
const ORDERS = {
  file: () => 0,
  highest: (a, b) => b.score - a.score,
  lowest: (a, b) => a.score - b.score,
  label: (a, b) => a.label.localeCompare(b.label) || b.score - a.score,
};

const byId = (id) => document.getElementById(id);
const recordings = [...document.querySelectorAll("script.record")].map((holder) => {
  const record = JSON.parse(holder.textContent);
  const spans = [...(record.events ?? []), ...(record.dropped ?? [])].sort((a, b) => a.start - b.start);
  return { ...record, spans, mediaHolder: holder.nextElementSibling };
});
const labelCounts = new Map();
for (const { label } of recordings.flatMap((recording) => recording.spans)) {
  labelCounts.set(label, (labelCounts.get(label) ?? 0) + 1);
}
const labels = [...labelCounts.keys()].sort((a, b) => a.localeCompare(b));
let chosen = [];
let page = 0;
let sounding = null;

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

function clock(seconds, decimals = 2) {
  const rounded = Number(seconds.toFixed(decimals));
  const rest = (rounded % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  const [hours, minutes] = [Math.floor(rounded / 3600), Math.floor(rounded / 60) % 60];
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const nameOf = (span) => [span.label, span.model, span.channel && `channel ${span.channel}`].filter(Boolean).join(" · ");

function choose() {
  const [label, lowest, highest, status, search, order] = ["label", "lowest", "highest", "status", "search", "order"].map(
    (id) => byId(id).value,
  );
  const fits = (span) =>
    (!label || span.label === label) &&
    (!lowest || span.score >= Number(lowest)) &&
    (!highest || span.score <= Number(highest)) &&
    (!status || status === (span.reason ? "dropped" : "kept"));
  const compare = ORDERS[order];
  chosen = recordings
    .filter(({ file }) => file.toLowerCase().includes(search.toLowerCase()))
    .map((recording) => ({ ...recording, spans: recording.spans.filter(fits).sort(compare) }))
    .filter(({ spans }) => spans.length || !(label || lowest || highest || status));
  if (order !== "file") {
    chosen.sort(({ spans: [a] }, { spans: [b] }) => (a && b ? compare(a, b) : Number(!a) - Number(!b)));
  }
  const spans = chosen.reduce((sum, recording) => sum + recording.spans.length, 0);
  byId("count").textContent = `${counted(spans, "span")} in ${chosen.length} of ${counted(recordings.length, "recording")}`;
  show(0);
}

function show(number) {
  const pages = Math.max(Math.ceil(chosen.length / RECORDINGS_PER_PAGE), 1);
  page = number;
  byId("recordings").replaceChildren(...chosen.slice(page * RECORDINGS_PER_PAGE, (page + 1) * RECORDINGS_PER_PAGE).map(card));
  byId("place").textContent = `${page + 1} / ${pages}`;
  byId("previous").disabled = page === 0;
  byId("next").disabled = page === pages - 1;
  scrollTo(0, 0);
}

function card(recording) {
  const problem = recording.error ?? recording.warning;
  const length = recording.error ? "" : make("small", {}, ` ${clock(recording.duration)}`);
  const article = make("article", {}, make("h2", {}, make("bdi", {}, recording.file), length));
  if (problem) article.append(make("p", { className: "problem" }, problem));
  if (recording.error) return article;
  const media = JSON.parse(recording.mediaHolder.textContent);
  const audio = make("audio", { controls: true, preload: recording.duration < 600 ? "metadata" : "none", ariaLabel: recording.file });
  if (media) audio.src = `data:audio/mpeg;base64,${media.audio}`;
  const { view, play } = timeline(recording, media?.tiles ?? [], audio);
  article.append(media ? audio : make("p", { className: "problem" }, "Its sound could not be read a second time."), view);
  if (recording.caption) article.append(make("p", { className: "caption", dir: "auto" }, recording.caption));
  article.append(recording.spans.length ? table(recording.spans, play) : make("small", {}, "No spans."));
  return article;
}

function timeline({ duration, spans }, tiles, audio) {
  const share = (seconds) => `${(100 * seconds) / duration}%`;
  const pictures = tiles.map(([seconds, data]) =>
    make("img", { loading: "lazy", alt: "", src: `data:image/jpeg;base64,${data}`, style: `width: ${share(seconds)}` }),
  );
  const spectrogram = make("div", { className: "tiles", role: "img", ariaLabel: "Spectrogram" }, pictures);
  const step = duration > 300 ? 10 : duration > 30 ? 5 : duration > 10 ? 2 : 1;
  const ticks = Array.from({ length: Math.ceil(duration / step) }, (_, index) =>
    make("span", { style: `left: ${share(index * step)}` }, clock(index * step, 0)),
  );
  const laneEnds = [];
  const bars = [...spans].sort((a, b) => a.start - b.start).map((span) => {
    const free = laneEnds.findIndex((end) => end <= span.start);
    const lane = free < 0 ? laneEnds.length : free;
    laneEnds[lane] = span.end;
    const place = `left: ${share(span.start)}; width: ${share(span.end - span.start)}; top: ${lane * LANE_PIXELS}px`;
    const style = `${place}; --hue: ${labels.indexOf(span.label) * 137.5}`;
    const title = `${nameOf(span)} ${span.score.toFixed(2)} ${span.reason ?? ""}`;
    const properties = { className: span.reason ? "dropped" : "", tabIndex: -1, style, title };
    return make("button", { ...properties, onclick: () => play(span.start, span.end) }, nameOf(span));
  });
  const lanes = make("div", { className: "lanes", style: `height: ${laneEnds.length * LANE_PIXELS}px` }, bars);
  const playhead = make("div", { className: "playhead" });
  const style = `min-width: ${Math.round(duration * LEAST_PIXELS_PER_SECOND)}px`;
  const strip = make("div", { className: "strip", style }, spectrogram, make("div", { className: "ruler" }, ticks), lanes, playhead);
  const view = make("div", { className: "scroller" }, strip);

  let stopAt = Infinity;
  function play(start, end = Infinity) {
    [audio.currentTime, stopAt] = [start, end];
    audio.play().catch(() => {}); // Another click may come before this one has started.
  }
  function follow() {
    if (audio.currentTime >= stopAt) {
      stopAt = Infinity;
      audio.pause();
    }
    playhead.style.left = share(Math.min(audio.currentTime, duration));
    const offset = playhead.offsetLeft - view.scrollLeft;
    if (offset < 0 || offset > view.clientWidth) view.scrollLeft = playhead.offsetLeft - view.clientWidth / 5;
  }
  function animate() {
    follow();
    if (!audio.paused) requestAnimationFrame(animate);
  }
  audio.ontimeupdate = follow;
  audio.onplay = () => {
    if (sounding !== audio) sounding?.pause();
    sounding = audio;
    animate();
  };
  spectrogram.onclick = ({ clientX }) => play(((clientX - strip.getBoundingClientRect().left) / strip.clientWidth) * duration);
  return { view, play };
}

function table(spans, play) {
  const row = (span) => {
    const button = make("button", { onclick: () => play(span.start, span.end) }, `▶ ${clock(span.start)}–${clock(span.end)}`);
    const top = (span.top ?? []).map(({ label, score }) => `${label} ${score.toFixed(2)}`).join(" · ");
    const cells = [button, nameOf(span), span.score.toFixed(2), span.reason ? `dropped, ${span.reason}` : "kept", top];
    return make("tr", { className: span.reason ? "dropped" : "kept" }, cells.map((cell) => make("td", {}, cell)));
  };
  const head = make("tr", {}, ["Time", "Label", "Score", "Outcome", "Top labels"].map((name) => make("th", {}, name)));
  const body = make("tbody", {}, spans.slice(0, ROWS_AT_FIRST).map(row));
  const more = make("button", { hidden: spans.length <= ROWS_AT_FIRST }, `Show all ${counted(spans.length, "span")}`);
  more.onclick = () => {
    for (const span of spans.slice(ROWS_AT_FIRST)) body.append(row(span));
    more.hidden = true;
  };
  return make("div", { className: "spans" }, make("table", {}, make("thead", {}, head), body), more);
}

for (const label of labels) byId("label").append(new Option(`${label} (${labelCounts.get(label)})`, label));
byId("choices").oninput = choose;
byId("choices").onsubmit = (event) => event.preventDefault();
byId("previous").onclick = () => show(page - 1);
byId("next").onclick = () => show(page + 1);
choose();
