// Sends a form from a script, and reads the answer.

const sentences = document.querySelector("#sentences").dataset;

/** The connection failed, so the same form may be sent again. */
export class Lost extends Error {}

/** Yields each event of the answer. One that is no stream is a single event. Throws what Emma said of a failure. */
export async function* answersTo(action, data) {
  for await (const event of eventsFrom(action, data)) {
    if (event.failed) throw new Error(event.failed);
    yield event;
  }
}

export async function answerTo(action, data) {
  for await (const event of answersTo(action, data)) return event;
}

async function* eventsFrom(action, body) {
  const lost = () => Promise.reject(new Lost(sentences.lost));
  const answer = await fetch(action, { method: "POST", body, headers: { Accept: "text/event-stream" } }).catch(lost);
  const type = answer.headers.get("content-type") ?? "";
  if (type.startsWith("application/json")) {
    const event = await answer.json();
    return yield event.error ? { failed: event.error.message } : event;
  }
  if (!type.startsWith("text/event-stream")) throw new Error({ 401: sentences.signedOut, 413: sentences.tooMuch }[answer.status] ?? sentences.lost);
  const reader = answer.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ; ) {
    const { value, done } = await reader.read().catch(lost);
    if (done) await lost(); // Whoever has had the last event has stopped reading.
    const frames = (rest + value).split("\n\n");
    rest = frames.pop();
    for (const frame of frames) yield JSON.parse(frame.slice("data: ".length));
  }
}
