// Comforts only: every page works without this script.

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.dataset.ask && !confirm(form.dataset.ask)) event.preventDefault();
  if (event.defaultPrevented) return;
  form.ariaBusy = "true";
  setTimeout(() => (form.ariaBusy = null), form.matches(".slow") ? 600_000 : 3000); // A download leaves the page as it is.
});

document.addEventListener("click", async (event) => {
  const button = event.target.closest("button[data-copy]");
  if (!button || button.dataset.busy) return;
  const text = button.dataset.text ?? button.previousElementSibling.textContent;
  // Over plain HTTP there is no clipboard, and the next best thing is to select it.
  if (!navigator.clipboard) return getSelection().selectAllChildren(button.closest(".secret, figure, li").querySelector("code, .markdown"));
  await navigator.clipboard.writeText(text);
  const before = [...button.childNodes];
  button.dataset.busy = button.textContent = button.dataset.copy;
  setTimeout(() => (button.replaceChildren(...before), delete button.dataset.busy), 1500);
});

for (const button of document.querySelectorAll("button[data-copy]")) button.hidden = false;

for (const form of document.querySelectorAll("form.choice")) {
  const button = form.querySelector("button");
  button.hidden = true;
  form.addEventListener("change", () => (button.hidden = false));
}

// A browser cuts what is pasted to a field's `maxlength`, and says nothing.
for (const field of document.querySelectorAll("[maxlength]")) {
  const most = field.maxLength;
  field.removeAttribute("maxlength");
  field.addEventListener("input", () => {
    field.setCustomValidity([...field.value].length > most ? document.body.dataset.tooLong.replace("#", most) : "");
  });
}

document.querySelector("form[data-sent-back]")?.closest("details")?.setAttribute("open", "");

// A session's address is known to no cookie outside it. Storage, unlike cookies, is not shared with other ports.
const lastRoot = `emma ${document.body.dataset.base}`;
const root = document.querySelector("[data-root]")?.pathname;
if (root) localStorage.setItem(lastRoot, root);
else if (document.querySelector("[data-resume]") && localStorage.getItem(lastRoot)) {
  const known = localStorage.getItem(lastRoot);
  fetch(known, { method: "HEAD" }).then((answer) => (answer.ok ? location.replace(known) : localStorage.removeItem(lastRoot)));
}
