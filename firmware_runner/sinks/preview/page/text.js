// Words on the page. Names and labels only ever go in as text.

export const byId = id => document.getElementById(id);
export const percent = share => `${Math.round(100 * share)}%`;

// Text is replaced only when it changes, so that a selection lasts.
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}
