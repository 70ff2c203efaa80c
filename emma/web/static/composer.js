// The box in which a message is written: its text, its files and dictation.

import { answerTo } from "./asking.js";

export const form = document.querySelector("form.composer");
export const field = form.elements.text;
export const copyOf = (id) => document.getElementById(id).content.firstElementChild.cloneNode(true);

const sentences = document.querySelector("#sentences").dataset;
const limits = form.querySelector(".box").dataset;
const state = form.querySelector(".state");
const picker = form.elements.files;
const hasKeyboard = matchMedia("(hover: hover)").matches;
let files = [];

/** Returns the fields that every form of this chat has. */
export function fields() {
  const data = new FormData();
  for (const name of ["csrf", "id"]) data.set(name, form.elements[name].value);
  return data;
}

export const draft = () => ({ text: field.value, files });

export function setDraft(next) {
  field.value = next.text;
  files = next.files;
  state.textContent = "";
  form.querySelector(".attached").replaceChildren(...files.map(chipFor));
  fit();
}

export function focus() {
  if (hasKeyboard) field.focus({ preventScroll: true }); // On a phone, the keyboard would cover the reply.
}

function fit() {
  field.style.height = "auto";
  field.style.height = `${field.scrollHeight}px`;
}

function chipFor(file) {
  const chip = copyOf("file");
  chip.querySelector("bdi").textContent = file.name;
  chip.querySelector("button").onclick = () => (setDraft({ ...draft(), files: files.filter((each) => each !== file) }), field.focus());
  // The policy lets no blob load as an image, but one can be drawn.
  if (file.type.startsWith("image/")) createImageBitmap(file).then((picture) => chip.firstElementChild.replaceWith(thumbnail(picture)), () => {});
  return chip;
}

function thumbnail(picture) {
  const canvas = Object.assign(document.createElement("canvas"), { width: 64, height: 64 });
  const side = Math.min(picture.width, picture.height);
  canvas.getContext("2d").drawImage(picture, (picture.width - side) / 2, (picture.height - side) / 2, side, side, 0, 0, 64, 64);
  return canvas;
}

function attach(more) {
  const all = [...files, ...more];
  const bytes = all.reduce((sum, file) => sum + file.size, 0);
  if (all.length > limits.files || bytes > limits.megabytes * 1e6) state.textContent = sentences.tooMuch;
  else setDraft({ ...draft(), files: all });
}

picker.classList.add("unseen");
picker.addEventListener("change", () => (attach(picker.files), (picker.value = "")));
field.addEventListener("input", fit);
field.addEventListener("paste", ({ clipboardData: pasted }) => pasted.types.includes("text/plain") || attach(pasted.files));
addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
addEventListener("drop", (event) => event.dataTransfer.files.length && (event.preventDefault(), attach(event.dataTransfer.files)));

field.addEventListener("keydown", (event) => {
  // Enter also picks a word in an input method, which Safari reports as key 229.
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229 || !hasKeyboard) return;
  event.preventDefault();
  form.requestSubmit();
});

const dictation = form.querySelector(".dictate");
let recorder;

async function listen() {
  const stream = await navigator.mediaDevices.getUserMedia({ audio: true }).catch(() => Promise.reject(new Error(sentences.noMicrophone)));
  recorder = new MediaRecorder(stream);
  recorder.start();
  dictation.ariaPressed = "true";
  state.textContent = sentences.listening;
  const { data: sound } = await new Promise((resolve) => (recorder.ondataavailable = resolve));
  for (const track of stream.getTracks()) track.stop();
  dictation.ariaPressed = "false";
  state.textContent = sentences.transcribing;
  const data = fields();
  data.set("recording", sound, `speech.${sound.type.match(/\/(\w+)/)?.[1] ?? "webm"}`);
  const { text } = await answerTo("chat/dictate", data);
  setDraft({ ...draft(), text: `${field.value} ${text}`.trim() });
  focus();
}

if (dictation && navigator.mediaDevices && window.MediaRecorder) {
  dictation.hidden = false;
  dictation.onclick = () => (recorder?.state === "recording" ? recorder.stop() : listen().catch((error) => (state.textContent = error.message)));
}
