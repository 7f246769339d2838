// Shows the stored frame that the sliders point at. Frames are in row-major order.
(() => {
  const root = document.currentScript.parentElement;
  const { pieces, frames, names } = JSON.parse(root.querySelector("script[type]").textContent);
  const inputs = root.querySelectorAll("input");
  // Room for the longest value, so that a slider keeps its length as it moves.
  root.style.setProperty("--width", `${Math.max(...names.flat().map((name) => name.length))}ch`);

  function show() {
    let frame = 0;
    inputs.forEach((input, k) => {
      const name = names[k][input.valueAsNumber];
      input.nextElementSibling.textContent = name;
      input.setAttribute("aria-valuetext", name);
      frame = frame * names[k].length + input.valueAsNumber;
    });
    root.querySelector(".dl-view").innerHTML = frames[frame].map((k) => pieces[k]).join("");
  }

  root.addEventListener("input", show);
  show();
})();
