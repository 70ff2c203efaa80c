// Streams replies into the chat. All markup comes from Emma's templates, and a person's text is only ever set as text.

import { Lost, answerTo, answersTo } from "./asking.js";
import { copyOf, draft, field, fields, focus, form, setDraft } from "./composer.js";

const PAUSES = [500, 2000, 5000]; // Before each new try at a connection that was lost
const EMPTY = { text: "", files: [] };
const list = document.querySelector(".messages");
const [stopButton, sendButton] = [".stop", ".send"].map((name) => form.querySelector(name));
const modelForm = document.querySelector("form.model");
const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
const toEnd = () => scrollTo(0, document.documentElement.scrollHeight);
let isBusy = false;

/** Makes a change, and keeps the end in view unless the reader has scrolled away from it. */
function followingEnd(change) {
  const wasAtEnd = document.documentElement.scrollHeight - scrollY - innerHeight < 80;
  change();
  if (wasAtEnd) toEnd();
}

function decorate() {
  for (const button of list.querySelectorAll("button[data-copy]")) button.hidden = false;
  for (const code of list.querySelectorAll("figure:not(:has(button)) pre")) code.after(copyOf("copy"));
  for (const picture of list.querySelectorAll("img")) if (!picture.complete) picture.onload = toEnd;
}

function setBusy(busy) {
  const hadFocus = document.activeElement === (busy ? sendButton : stopButton);
  isBusy = sendButton.hidden = busy;
  stopButton.hidden = !busy;
  if (hadFocus) (busy ? stopButton : sendButton).focus();
}

function showFailure(error, tryAgain) {
  const failure = copyOf("failure");
  failure.firstElementChild.textContent = error.message;
  if (tryAgain) failure.lastElementChild.onclick = tryAgain;
  else failure.lastElementChild.remove();
  followingEnd(() => list.append(failure));
}

/** Puts a finished exchange in place. A stored one replaces whatever followed the message that it follows. */
function finish({ done, after, model }) {
  if (after !== null) {
    const items = [...list.children];
    const first = items.findIndex((item) => Number(item.dataset.seq) > after);
    for (const [index, item] of items.entries()) if ("live" in item.dataset || (first >= 0 && index >= first)) item.remove();
  }
  for (const item of list.querySelectorAll("[data-live]")) delete item.dataset.live;
  list.insertAdjacentHTML("beforeend", done);
  decorate();
  if (modelForm && model) modelForm.elements.model.value = model;
  document.querySelector("#announcer").textContent = list.lastElementChild.innerText;
}

async function stream(action, data, reply) {
  for await (const event of answersTo(action, data)) {
    if (event.go) return location.assign(event.go);
    if (event.done) return followingEnd(() => (reply.remove(), finish(event)));
    followingEnd(() => {
      if (event.partial) reply.firstElementChild.innerHTML = event.partial;
      reply.lastElementChild.textContent = event.activity ?? "";
    });
  }
}

/** Sends a form and shows its reply. Emma knows a form that is sent again by its `once`, and answers it one time. */
async function converse(action, data) {
  const reply = copyOf("writing");
  for (const stale of document.querySelectorAll(".welcome, .messages > .failed, main > .notice:not(.warning)")) stale.remove();
  list.append(reply);
  toEnd();
  setBusy(true);
  history.replaceState(null, "", `chat?${new URLSearchParams({ id: data.get("id") })}`);
  try {
    for (const pause of [...PAUSES, null]) {
      try {
        return await stream(action, data, reply);
      } catch (error) {
        if (!(error instanceof Lost && pause)) throw error;
        await new Promise((resolve) => setTimeout(resolve, pause));
      }
    }
  } finally {
    reply.remove();
    setBusy(false);
  }
}

function bubbleFor({ text, files }) {
  const bubble = copyOf("asked");
  bubble.dataset.live = "";
  bubble.lastElementChild.textContent = text.trim();
  for (const { name } of files) bubble.firstElementChild.append(Object.assign(document.createElement("span"), { className: "chip", textContent: name }));
  return bubble;
}

async function send(said, once) {
  const [data, bubble, heading] = [fields(), bubbleFor(said), document.querySelector(".bar h1 bdi")];
  data.set("once", once);
  data.set("text", said.text);
  for (const file of said.files) data.append("files", file);
  if (field.value === said.text) setDraft(EMPTY);
  if (!list.querySelector("[data-seq]") && said.text.trim() && !said.text.startsWith("/")) heading.textContent = said.text;
  list.append(bubble);
  try {
    await converse("chat/send", data);
  } catch (error) {
    // What was written goes back into the box, or stays on the page if something else has been typed there since.
    if (field.value || draft().files.length) delete bubble.dataset.live;
    else bubble.remove(), setDraft(said);
    showFailure(error, () => isBusy || (bubble.remove(), send(said, once)));
  }
}

async function press(pressed) {
  const data = new FormData(pressed);
  const offer = pressed.closest(".proposal");
  const outdated = pressed.matches(".retry") && pressed.closest("li");
  data.set("once", newKey());
  if (outdated) outdated.hidden = true;
  focus();
  try {
    await converse(pressed.action, data);
    offer?.lastElementChild.remove();
  } catch (error) {
    showFailure(error);
  } finally {
    if (outdated) outdated.hidden = false;
  }
}

const stop = () => answerTo("chat/stop", fields()).catch(showFailure);

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const said = draft();
  if (isBusy && said.text.trim() === "/stop") setDraft(EMPTY), stop();
  else if (!isBusy && (said.text.trim() || said.files.length)) send(said, newKey());
});
list.addEventListener("submit", (event) => (event.preventDefault(), isBusy || press(event.target)));
stopButton.addEventListener("click", stop);
field.addEventListener("keydown", (event) => event.key === "Escape" && isBusy && !event.isComposing && stop());

if (modelForm) {
  modelForm.querySelector("button").hidden = true;
  modelForm.addEventListener("change", () => answerTo(modelForm.action, new FormData(modelForm)).catch(showFailure));
}

decorate();
toEnd();
focus();
const unfinished = list.querySelector(".hers[data-live]");
if (unfinished) unfinished.remove(), converse("chat/follow", fields()).catch(showFailure);
