// Builds and updates elements. Strings only ever become text nodes, never markup.

const isAside = (child) => child instanceof Element && child.matches("small, .tag, .badge");

/**
 * Flattens the children, and puts a space before each tag, badge or small text. A margin alone
 * would be lost when the text is copied or read aloud.
 */
const nodes = (children) =>
  children
    .flat(Infinity)
    .filter((child) => child || child === 0)
    .flatMap((child, position) => (position > 0 && isAside(child) ? [" ", child] : [child]));

/** `el("a.button", { href }, "text")`. Children that are null, false or empty are left out. */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value == null) continue;
    if (name.startsWith("on")) element[name] = value;
    // The content security policy forbids the style attribute, but not its properties.
    else if (name === "style") Object.assign(element.style, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  if (classes.length) element.classList.add(...classes);
  element.append(...nodes(children));
  return element;
}

/**
 * Gives `parent` these children, changing only what differs. A page that is redrawn every second
 * thus keeps the keyboard's focus and the selected text. Of handlers, only `onclick` is renewed.
 */
export function patch(parent, ...children) {
  reconcile(
    parent,
    nodes(children).map((child) => (child instanceof Node ? child : new Text(child))),
  );
}

function reconcile(parent, wanted) {
  const present = [...parent.childNodes];
  for (const surplus of present.slice(wanted.length)) surplus.remove();
  wanted.forEach((node, position) => {
    const old = present[position];
    if (!old) parent.append(node);
    else if (old.nodeName !== node.nodeName) old.replaceWith(node);
    else if (old instanceof Element) update(old, node);
    else if (old.data !== node.data) old.data = node.data;
  });
}

function update(old, fresh) {
  for (const name of old.getAttributeNames()) {
    // What the reader has unfolded stays so.
    if (!fresh.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) === value) continue;
    if (name === "style") old.style.cssText = value;
    else old.setAttribute(name, value);
  }
  old.onclick = fresh.onclick;
  reconcile(old, [...fresh.childNodes]);
}

export function setTitle(title) {
  document.title = `${title} · trackstop`;
}
