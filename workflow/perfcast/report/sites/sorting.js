// A click on a heading sorts its table: numbers with the largest first, and text from A to Z. A second click reverses it.
for (const table of document.querySelectorAll("table.sortable")) {
  for (const button of table.querySelectorAll("th button")) {
    button.addEventListener("click", () => {
      const heading = button.parentElement, isText = heading.classList.contains("text");
      const order = heading.getAttribute("aria-sort");
      const ascending = order ? order === "descending" : isText;
      const key = row => {
        const cell = row.cells[heading.cellIndex];
        return isText ? cell.textContent : Number(cell.dataset.value ?? cell.textContent.replaceAll(",", ""));
      };
      const compare = isText ? new Intl.Collator("en", { numeric: true }).compare : (a, b) => a - b;
      const body = table.tBodies[0];
      body.append(...[...body.rows].sort((a, b) => compare(key(a), key(b)) * (ascending ? 1 : -1)));
      for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
      table.parentElement.scrollTop = 0;
    });
  }
}
