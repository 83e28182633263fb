// Makes elements. Text from a log reaches the document only through append, which never reads it as markup.

const byID = (id) => document.getElementById(id);

// el takes "tag.class.class", and leaves out the children that are false or empty.
function el(selector, ...children) {
  const [tag, ...classes] = selector.split("."), element = document.createElement(tag);
  element.className = classes.join(" ");
  return fill(element, ...children);
}

// fill gives an element these children. Where it has one like them already, that one stays and is brought up to date:
// so the focus, a selection and the scrolling outlast any drawing.
function fill(element, ...children) {
  const spare = new Map();
  for (const child of element.childNodes) spare.set(keyOf(child), (spare.get(keyOf(child)) || []).concat(child));
  const nodes = children.flat(Infinity).filter(Boolean).map((child) => {
    const fresh = child instanceof Node ? child : document.createTextNode(child), old = (spare.get(keyOf(fresh)) || []).shift();
    return old ? update(old, fresh) : fresh;
  });
  for (const child of [...spare.values()].flat()) child.remove();
  let next = element.firstChild;
  for (const node of nodes) {
    // To move a node would take the focus or the selection from it, so the others move around it.
    if (node === next || (next && (node.contains(document.activeElement) || node.contains(getSelection().anchorNode)))) next = node.nextSibling;
    else element.insertBefore(node, next);
  }
  return element;
}

// keyOf is the same for nodes that show the same thing. A chart is like no other.
const keyOf = (node) => (node.hasChart ? node : `${node.nodeName} ${node.key || node.id || (node.classList || [])[0]}`);

const keyed = (key, element) => Object.assign(element, { key });

function update(old, fresh) {
  if (old.nodeType === Node.TEXT_NODE) return old.data === fresh.data ? old : Object.assign(old, { data: fresh.data });
  for (const { name } of [...old.attributes]) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) {
    // The page's policy forbids setting a style as an attribute.
    if (name === "style") old.style.cssText = value;
    else if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  old.onclick = fresh.onclick;
  return fill(old, [...fresh.childNodes]);
}

function styled(element, style) {
  Object.assign(element.style, style);
  return element;
}

// button takes a key that tells it from its siblings from one drawing to the next.
const button = (selector, key, action, ...children) => Object.assign(el(`button${selector}`, ...children), { key, type: "button", onclick: action });

const link = (text, href, onclick = null) => Object.assign(el("a", text), { key: text, href, onclick });

// heading can take the focus, so that Tab goes on from where a link has led.
const heading = (text) => Object.assign(el("h2", text), { tabIndex: -1 });

// goTo leaves room for the sticky bar, by page.css's scroll-margin.
function goTo(element, block = "start") {
  element.focus({ preventScroll: true });
  element.scrollIntoView({ block });
}

async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
  } catch (unavailable) {
    // A page that came over plain HTTP has no clipboard of the new kind.
    const focused = document.activeElement, area = Object.assign(el("textarea.unseen"), { value: text });
    document.body.append(area);
    area.select();
    const done = document.execCommand("copy");
    area.remove();
    focused.focus({ preventScroll: true });
    if (!done) return tell("The browser does not let this page copy.");
  }
  tell(`Copied ${text.length > 80 ? `${text.slice(0, 80)}…` : text}`);
}

function tell(text) {
  fill(byID("copied"), text);
  clearTimeout(tell.timer);
  tell.timer = setTimeout(() => fill(byID("copied")), 2500);
}

const copyable = (text, selector = "") => Object.assign(button(`.copy${selector}`, text, () => copy(text), text), { title: "Copy" });

// filterName narrows the page to a name, and has a button to copy it.
function filterName(filter, name, label = name) {
  if (!filter || !name || name === "(other)" || (filter === "cause" && !report.causes.has(name))) return label;
  const narrow = Object.assign(button(".link", `${filter} ${name}`, () => changeView({ [filter]: filter === "cause" ? name : `"${name}"` }), label), { title: `Show only this ${filter}` });
  if (filter === "cause") return narrow;
  const copier = Object.assign(button(".copier", `copy ${name}`, () => copy(name)), { title: "Copy" });
  copier.setAttribute("aria-label", `Copy ${name}`);
  return el("span.named", narrow, copier);
}

// citation takes evidence whose file is the whole place.
const citation = (at) => at && at.file && el("span.citation", copyable(at.file), at.audit_id && el("span", " audit", NBSP, "ID ", copyable(at.audit_id)));

const timedCitation = (at) => at.file && el("p.note", at.time && `${stamp(Date.parse(at.time))}, `, citation(at));

const note = (...children) => children.some(Boolean) && el("p.note", ...children);
const quote = (text) => text && el("p.quote", text);
const badge = (name, text = name) => el(`span.badge.${name}`, text);
