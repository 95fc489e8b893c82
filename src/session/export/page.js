/** @type {(id: string) => HTMLElement} */
const byId = (id) => document.getElementById(id);
/** @type {(selector: string) => NodeListOf<HTMLElement>} */
const all = (selector) => document.querySelectorAll(selector);
const tree = byId("tree");

/**
 * Shows the branch that passes through a run: all before it, and the main line after it.
 * @param {HTMLElement} run
 */
function show(run) {
  const path = new Set();
  for (let before = run; before; before = byId(before.dataset.parent)) path.add(before.id);
  for (let after = run; after; after = byId(after.dataset.next)) path.add(after.id);
  for (const section of all("section")) section.hidden = !path.has(section.id);
  for (const link of all("[data-run]")) link.classList.toggle("shown", path.has(link.dataset.run));
}

/** @param {string} id */
function go(id) {
  const target = byId(id);
  const run = target?.closest("section");
  if (run?.hidden) show(run);
  return target;
}

show([...all("section:not([hidden])")].pop());
const follow = () => go(location.hash.slice(1))?.scrollIntoView();
addEventListener("hashchange", follow);
follow();

addEventListener("click", (event) => {
  const link = /** @type {Element} */ (event.target).closest("a");
  if (!link?.matches("[href^='#']")) return;
  go(link.hash.slice(1));
  if (link.closest(".fork")) event.preventDefault();
  else if (tree.matches(":popover-open")) tree.hidePopover();
});

const search = tree.querySelector("input");
search.addEventListener("input", () => {
  const words = search.value.toLowerCase().split(/\s+/);
  for (const link of tree.querySelectorAll("a")) {
    const text = (link.textContent + (byId(link.hash.slice(1))?.textContent ?? "")).toLowerCase();
    link.hidden = !words.every((word) => text.includes(word));
  }
});

const expand = byId("expand");
expand.addEventListener("click", () => {
  const open = expand.classList.toggle("on");
  expand.textContent = open ? "Collapse all" : "Expand all";
  for (const details of all("details")) details.toggleAttribute("open", open);
});
