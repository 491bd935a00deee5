// Which panel is open beside the messages, and the theme.

import { $ } from "./dom.js";

const PANELS = ["rooms", "search", "members"];
const THEME = "tailroom.1.theme";
const wide = matchMedia("(min-width: 1000px)");
const { dataset } = document.documentElement;

export function openPanel(name) {
  $("app").dataset.panel = name;
  for (const each of PANELS) $(`show-${each}`).ariaExpanded = each === name;
  if (name === "search") {
    $("query").focus();
    $("query").select();
  }
}

export const resetPanels = () => openPanel(wide.matches ? "members" : "");
// On a narrow screen a panel covers the messages.
export const isCovered = () => !wide.matches && Boolean($("app").dataset.panel);
export const uncover = () => wide.matches || openPanel("");

for (const name of PANELS) {
  const [button, panel] = [$(`show-${name}`), $(name === "rooms" ? "sidebar" : `${name}-panel`)];
  button.onclick = () => {
    openPanel($("app").dataset.panel === name ? "" : name);
    if (!wide.matches) panel.querySelector("input, [aria-current], .close")?.focus();
  };
  panel.querySelector(".close")?.addEventListener("click", () => {
    if (name === "search") resetPanels();
    else openPanel("");
    button.focus();
  });
}
$("shade").onclick = $("rooms").onclick = uncover;
wide.onchange = resetPanels;
resetPanels();

$("theme").onclick = () => {
  // Back at the system's choice, the page follows the system again.
  const other = matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark";
  dataset.theme = localStorage[THEME] = dataset.theme === other ? "" : other;
};
dataset.theme = localStorage[THEME] ?? "";
