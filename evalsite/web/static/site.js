const FOCUSABLE = "a, button, summary, input, select, [tabindex]";
const live = (selector) => [...(document.getElementById("live")?.querySelectorAll(selector) ?? [])];

// A live region is replaced every second or so. The reader's focus and scrolling must survive that.
let pointerDown = false;
let kept = null;
addEventListener("pointerdown", () => (pointerDown = true));
for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => (pointerDown = false));

document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (detail.target.id !== "live") return;
  const selection = getSelection();
  if (pointerDown || live(".menu[open] form").length || (!selection.isCollapsed && detail.target.contains(selection.anchorNode))) {
    detail.shouldSwap = false;
    return;
  }
  kept = {
    // Focus is found again by name, so that Enter never presses a button that the reader didn't choose.
    focus: live(FOCUSABLE).includes(document.activeElement) && identity(document.activeElement),
    open: live("details[open]").map((details) => details.dataset.key),
    scroll: live(".scroll").map((box) => [box.scrollLeft, box.scrollTop]),
  };
});

function identity(element) {
  return [element.href, element.form?.action, element.closest("[data-key]")?.dataset.key,
    element.getAttribute("aria-label") ?? element.textContent].join();
}

document.addEventListener("htmx:afterSwap", () => {
  if (!kept) return;
  for (const details of live("details[data-key]")) details.open = kept.open.includes(details.dataset.key);
  live(".scroll").forEach((box, index) => box.scrollTo(...(kept.scroll[index] ?? [0, 0])));
  live(FOCUSABLE).find((element) => identity(element) === kept.focus)?.focus({ preventScroll: true });
  kept = null;
});

document.addEventListener("click", async ({ target }) => {
  for (const menu of document.querySelectorAll("details.menu[open]")) {
    if (!menu.contains(target.closest("summary, .panel"))) menu.open = false;
  }
  if (target.matches("[data-copy]")) {
    target.previousElementSibling.select();
    // Without TLS there is no clipboard, and the selected text is left for Ctrl-C.
    if (!navigator.clipboard) return;
    await navigator.clipboard.writeText(target.previousElementSibling.value);
    target.textContent = "Copied";
  }
});

document.addEventListener("keydown", ({ key }) => {
  const menu = document.querySelector("details.menu[open]");
  if (key !== "Escape" || !menu) return;
  menu.open = false;
  menu.querySelector("summary").focus();
});

// With no connection, a form would leave for the browser's own error page. A site on the same
// machine needs no network, so the site is asked whether it is there.
let hasAnswered = false;
document.addEventListener("submit", async (event) => {
  if (navigator.onLine || hasAnswered || event.defaultPrevented) return;
  event.preventDefault();
  const { target: form, submitter } = event;
  const notice = document.getElementById("not-sent");
  hasAnswered = await fetch(notice.dataset.probe, { method: "HEAD", cache: "no-store" }).then(() => true, () => false);
  notice.hidden = hasAnswered;
  if (hasAnswered) form.requestSubmit(submitter);
  else notice.scrollIntoView({ block: "center" });
  hasAnswered = false;
});
