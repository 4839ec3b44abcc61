// This module renders search boxes and menus. Each keeps its value in a parameter of the address.
import { getParameter, pushParameters, replaceParameters } from "./address.js";
import { createElement } from "./dom.js";

/**
 * Render a labelled search box.
 * @param {string} label
 * @param {string} parameter
 * @param {() => void} onChange It is called after each change of the parameter.
 */
export function renderSearchBox(label, parameter, onChange) {
  const input = createElement("input", {
    type: "search",
    name: parameter,
    value: getParameter(parameter),
    autocomplete: "off",
  });
  // Only the first key adds a step to the history, so that Back undoes a whole search.
  let isTyping = false;
  input.addEventListener("input", () => {
    if (isTyping) {
      replaceParameters({ [parameter]: input.value });
    } else {
      pushParameters({ [parameter]: input.value });
    }
    isTyping = true;
    onChange();
  });
  input.addEventListener("blur", () => {
    isTyping = false;
  });
  return createElement("label", {}, `${label} `, input);
}

/**
 * Return the option of a menu that the address selects, or else the first option.
 * @param {string} parameter
 * @param {string[]} options
 */
export function getSelectedOption(parameter, options) {
  const value = getParameter(parameter);
  return options.includes(value) ? value : options[0];
}

/**
 * Render a labelled drop-down menu.
 * @param {string} label
 * @param {string} parameter
 * @param {string[]} options
 * @param {() => void} onChange It is called after each change of the parameter.
 */
export function renderMenu(label, parameter, options, onChange) {
  const optionElements = options.map((value) => createElement("option", { value }, value));
  const menu = createElement("select", { name: parameter, autocomplete: "off" }, optionElements);
  menu.value = getSelectedOption(parameter, options);
  menu.addEventListener("change", () => {
    pushParameters({ [parameter]: menu.value });
    onChange();
  });
  return createElement("label", {}, `${label} `, menu);
}
