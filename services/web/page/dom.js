// Making elements. Everything from a file or the server goes in as text.

export const $ = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children.filter(Boolean));
  return node;
}

export const button = (onclick, ...children) => Object.assign(element("button", "", ...children), { onclick });

export const banner = (title, text) => element("section", "banner", element("h2", "", title), text && element("p", "", text));

// `options` are values, or pairs of a value and its words. One that is not among them is added.
export function choice(name, value, options, onchange) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  if (!pairs.some(([one]) => one === value)) pairs.push([value, value]);
  const select = element("select", "", ...pairs.map(([one, words]) => new Option(words || "–", one)));
  return field(name, Object.assign(select, { value }), onchange);
}

export function field(name, control, onchange) {
  control.ariaLabel = name;
  control.onchange = () => control.reportValidity() && onchange(control.value);
  return element("label", "", element("span", "", name), control);
}

// Replaces what `parent` holds, and keeps the focus, the scroll position and what is being typed.
export function refill(parent, ...children) {
  const controls = () => [...parent.querySelectorAll("button, input, select, textarea")];
  const focused = document.activeElement;
  const place = controls().indexOf(focused);
  const { scrollTop } = parent;
  if (place >= 0 && focused.matches("textarea, input") && focused.value !== focused.dataset.saved) return;
  parent.replaceChildren(...children.filter(Boolean));
  for (const control of controls()) {
    control.dataset.saved = control.value;
    control.addEventListener("change", () => (control.dataset.saved = control.value), { capture: true });
  }
  parent.scrollTop = scrollTop;
  if (controls()[place]?.ariaLabel === focused.ariaLabel) controls()[place]?.focus({ preventScroll: true });
}
