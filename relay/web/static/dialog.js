// One dialog, for a question or a short form.

import { $, element, sentence } from "./dom.js";

const [dialog, form, confirm] = ["dialog", "dialog-form", "dialog-confirm"].map($);
let openerId = "";

export const paragraph = (text) => element("p", {}, text);

export const field = (label, properties) =>
  element("label", { className: "field" }, label, element("input", { autocomplete: "off", ...properties }));

export const choice = (label, properties) =>
  element("label", { className: "choice" }, element("input", properties), label);

// `run` gets the form's values. If it fails the dialog says why, and if it opens another that one stays.
export function open({ title, body, verb, run }) {
  $("dialog-title").textContent = title;
  $("dialog-body").replaceChildren(...body.filter(Boolean));
  $("dialog-problem").textContent = "";
  $("dialog-cancel").textContent = run ? "Cancel" : "Done";
  Object.assign(confirm, { textContent: verb, hidden: !run, disabled: false });
  const submit = async (event) => {
    event.preventDefault();
    if (confirm.disabled || !run) return;
    const hadFocus = document.activeElement;
    confirm.disabled = true;
    try {
      await run(Object.fromEntries(new FormData(form)));
      if (form.onsubmit === submit) dialog.close();
    } catch (error) {
      $("dialog-problem").textContent = sentence(error.message);
      confirm.disabled = false;
      hadFocus.focus();
    }
  };
  form.onsubmit = submit;
  if (!dialog.open) openerId = document.activeElement.id;
  dialog.showModal();
  form.querySelector("input, textarea, button").focus();
}

export const isOpen = () => dialog.open;

$("dialog-cancel").onclick = () => dialog.close();
dialog.onclose = () => {
  if (dialog.open) return;
  // An invite's secret does not linger.
  $("dialog-body").replaceChildren();
  // The button that opened it may have been drawn anew.
  if (!document.activeElement.closest("#app")) $(openerId)?.focus();
};
