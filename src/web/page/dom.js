// Building and updating the page. A string only ever becomes a text node or an attribute's value,
// never markup.

/** @param {Child} child @returns {(Node | string)[]} */
export function flatten(child) {
  if (Array.isArray(child)) return child.flatMap(flatten);
  return child ? [child] : [];
}

/**
 * @template {HTMLElement | SVGElement} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") Reflect.set(element, name, value);
    // The content security policy forbids the attribute, but not the property.
    else if (name === "style") element.style.cssText = String(value);
    else if (value !== false && value != null)
      element.setAttribute(name, value === true ? "" : String(value));
  }
  for (const child of flatten(children)) element.append(child);
  return element;
}

/**
 * Makes an HTML element.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/** @param {"svg" | "path"} tag @param {Attributes} attributes @param {Child[]} children */
export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * Makes the parent hold these children while keeping the nodes that are alike, and with them the
 * focus, the selection and a click that is under way. A form is left as the user has it for as long
 * as its id stays the same.
 * @param {Element} parent @param {Child[]} children
 */
export function draw(parent, ...children) {
  const wanted = flatten(children).map((child) =>
    typeof child === "string" ? new Text(child) : child,
  );
  const ids = new Set(wanted.map(idOf));
  for (const old of [...parent.children]) if (old.id && !ids.has(old.id)) old.remove();
  let old = parent.firstChild;
  for (const node of wanted) {
    if (old && old.nodeName === node.nodeName && idOf(old) === idOf(node)) {
      update(old, node);
      old = old.nextSibling;
    } else if (old && !idOf(old) && !idOf(node)) {
      parent.replaceChild(node, old);
      old = node.nextSibling;
    } else {
      parent.insertBefore(node, old);
    }
  }
  while (old) {
    const next = old.nextSibling;
    old.remove();
    old = next;
  }
}

/** @param {Node} node */
const idOf = (node) => (node instanceof Element ? node.id : "");

/** @param {Node} node @returns {node is HTMLElement | SVGElement} */
const isElement = (node) => node instanceof Element;

/** @param {Node} old @param {Node} node */
function update(old, node) {
  if (old === node || old instanceof HTMLFormElement) return;
  if (!isElement(old) || !isElement(node)) {
    if (old.nodeValue !== node.nodeValue) old.nodeValue = node.nodeValue;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...node.getAttributeNames()])) {
    const value = node.getAttribute(name);
    // Whether a <details> is open is up to the user.
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (name === "style") old.style.cssText = node.style.cssText;
    else if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  old.onclick = node.onclick;
  old.onchange = node.onchange;
  draw(old, [...node.childNodes]);
}

/** Has everything on the page look again. */
export const changed = () => dispatchEvent(new Event("changed"));

/** An element of index.html. @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
