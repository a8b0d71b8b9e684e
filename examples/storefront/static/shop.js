window.clickwise ||= [];

const banner = document.getElementById("consent");
for (const button of banner.querySelectorAll("button")) {
  button.addEventListener("click", async () => {
    await fetch("/consent", { method: "POST", body: button.value });
    clickwise.push(["consent", button.value === "true"]);
    banner.hidden = true;
  });
}

for (const form of document.querySelectorAll("[data-adds]")) {
  form.addEventListener("submit", () => clickwise.push(["track", "cart", form.dataset.adds]));
}
