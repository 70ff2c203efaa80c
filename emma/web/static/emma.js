// Comforts only: every page works without this script.

for (const form of document.querySelectorAll("form[data-ask]")) {
  form.addEventListener("submit", (event) => confirm(form.dataset.ask) || event.preventDefault());
}

for (const form of document.querySelectorAll("form.choice")) {
  const button = form.querySelector("button");
  button.hidden = true;
  form.addEventListener("change", () => (button.hidden = false));
}

for (const button of document.querySelectorAll("button[data-copy]")) {
  button.hidden = !navigator.clipboard;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(button.previousElementSibling.textContent);
    button.textContent = button.dataset.copy;
  });
}

// On a phone, the sections scroll sideways.
const current = document.querySelector("nav [aria-current]");
current?.parentElement.scrollTo(current.offsetLeft - (innerWidth - current.offsetWidth) / 2, 0);
