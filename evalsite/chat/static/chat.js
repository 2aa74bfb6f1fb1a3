const composer = document.getElementById("composer");
const isWaiting = () => document.getElementById("live").hasAttribute("hx-get");

composer.addEventListener("keydown", (event) => {
  // In an input method, Enter picks a word.
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || !event.target.matches("textarea")) return;
  event.preventDefault();
  composer.requestSubmit();
});

function showOffline({ detail }) {
  if (detail.target?.id === "live") document.getElementById("offline").hidden = false;
}
for (const failure of ["htmx:sendError", "htmx:responseError"]) document.addEventListener(failure, showOffline);

// A request that ends on another page, such as the one for signing in, must not be drawn here.
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (detail.xhr.responseURL.startsWith(composer.action)) return;
  detail.shouldSwap = false;
  showOffline({ detail });
});

// The transcript is replaced whole, so a screen reader is told of the replies apart from it.
document.addEventListener("htmx:afterSettle", ({ detail }) => {
  if (detail.target.id !== "live" || isWaiting()) return;
  const replies = [...document.querySelectorAll(".replies")].at(-1);
  document.getElementById("news").textContent = replies?.innerText ?? "";
});

composer.scrollIntoView({ block: "nearest" });
