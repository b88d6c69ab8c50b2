// Finding and making elements. Text goes in as text, never as markup.

const part = (selector) => document.querySelector(selector);
const add = (parent, tag, textContent = "", more = {}) =>
  parent.appendChild(Object.assign(document.createElement(tag), { textContent, ...more }));
