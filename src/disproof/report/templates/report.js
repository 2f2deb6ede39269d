// One listener serves every report in a notebook, so no element needs an id.
if (!window.disproofListens) {
  window.disproofListens = true;
  const select = (event) => {
    const edge = event.target.closest?.(".disproof-report [data-edge]");
    if (!edge) return;
    const report = edge.closest(".disproof-report");
    report.querySelector("[aria-pressed=true]")?.setAttribute("aria-pressed", "false");
    edge.setAttribute("aria-pressed", "true");
    const finding = report.querySelector(`[data-finding="${edge.dataset.edge}"]`);
    const panel = report.querySelector(".dp-evidence");
    panel.className = `dp-evidence dp-filled ${finding.className}`;
    panel.replaceChildren(...finding.cloneNode(true).childNodes);
    // A notebook has its own use for Enter and Space.
    event.preventDefault();
    event.stopPropagation();
  };
  window.addEventListener("click", select, true);
  window.addEventListener("keydown", (event) => ["Enter", " "].includes(event.key) && select(event), true);
  // Paper cannot be unfolded.
  window.addEventListener("beforeprint", () => {
    const folded = document.querySelectorAll(".disproof-report details:not([open])");
    folded.forEach((part) => (part.open = true));
    window.addEventListener("afterprint", () => folded.forEach((part) => (part.open = false)), { once: true });
  });
}
