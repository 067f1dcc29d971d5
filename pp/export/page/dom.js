// SPDX-License-Identifier: GPL-3.0-or-later
// Every element is made here, and a string only ever becomes a text node.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} classes
 * @param {...(Node | string)} children
 */
export function element(tag, classes, ...children) {
	const made = document.createElement(tag);
	if (classes) made.className = classes;
	made.append(...children);
	return made;
}

/**
 * @param {string} classes
 * @param {() => void} action
 * @param {...(Node | string)} children
 */
export function button(classes, action, ...children) {
	const made = element("button", classes, ...children);
	made.addEventListener("click", action);
	return made;
}

/**
 * @template {HTMLElement} Made
 * @param {string} title
 * @param {Made} made
 */
export function titled(title, made) {
	made.title = title;
	return made;
}

/**
 * @param {string} value
 * @param {string} text
 */
export function option(value, text) {
	const made = element("option", "", text);
	made.value = value;
	return made;
}

/**
 * @template {HTMLElement} Kind
 * @param {string} id
 * @param {new () => Kind} kind
 */
export function byId(id, kind) {
	const found = document.getElementById(id);
	if (!(found instanceof kind)) throw new Error(`the page has no ${kind.name} #${id}`);
	return found;
}

/** @param {string} id */
export function area(id) {
	return byId(id, HTMLElement);
}
