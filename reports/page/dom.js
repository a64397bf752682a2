// Text from the report only ever becomes text nodes and attribute values.
function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat(2).filter((child) => child || child === 0));
  return node;
}

const make = (tag) => (...children) => element(tag, {}, ...children);
const [tr, td, th, pre, p] = ["tr", "td", "th", "pre", "p"].map(make);
const list = (lines) => element("ul", {}, lines.map((line) => element("li", {}, line)));
const folded = (label, ...content) => element("details", {}, element("summary", {}, label), ...content);
const card = (heading, ...content) => element("section", { class: "card" }, element("h2", {}, heading), ...content);
const shadeOf = (result) => (result.intended ? "intended" : result.verdict);
