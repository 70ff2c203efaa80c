// Has the device make or use a passkey, and sends its answer with the form.

const toBytes = (text) => Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (letter) => letter.charCodeAt(0));
const toText = (bytes) => btoa(String.fromCharCode(...new Uint8Array(bytes))).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
const PARTS = ["clientDataJSON", "attestationObject", "authenticatorData", "signature", "userHandle"];

async function answerFor(form, address) {
  const body = new URLSearchParams(new FormData(form));
  const publicKey = await (await fetch(address, { method: "POST", body, headers: { Accept: "application/json" } })).json();
  publicKey.challenge = toBytes(publicKey.challenge);
  for (const each of [publicKey.user, ...(publicKey.excludeCredentials ?? [])]) if (each) each.id = toBytes(each.id);
  const { id, type, response } = await navigator.credentials[publicKey.user ? "create" : "get"]({ publicKey });
  const parts = PARTS.filter((name) => response[name]).map((name) => [name, toText(response[name])]);
  return JSON.stringify({ id, rawId: id, type, response: Object.fromEntries(parts) });
}

// A passkey belongs to a host name, which an IP address is not.
const isPossible = Boolean(window.PublicKeyCredential) && !/^[\d.]+$|^\[/.test(location.hostname);

for (const element of document.querySelectorAll("[data-with-passkeys]")) element.hidden = !isPossible;
for (const element of document.querySelectorAll("[data-without-passkeys]")) element.hidden = isPossible;

for (const button of document.querySelectorAll("button[data-options]")) {
  button.addEventListener("click", async () => {
    const [form, problem] = [button.form, button.form.querySelector("[role=alert]")];
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    problem.textContent = "";
    try {
      form.elements.answer.value = await answerFor(form, button.dataset.options);
      form.submit();
    } catch {
      problem.textContent = problem.dataset.text;
      form.ariaBusy = null;
    }
  });
}

for (const field of document.querySelectorAll("input[type=hidden][name=timezone]")) field.value = Intl.DateTimeFormat().resolvedOptions().timeZone;
