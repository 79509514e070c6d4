# What makes a run a fine-tune. `finetune` applies it to every recipe.
steps: [600, 3000]
# There are too few steps to train each member on its own.
train_jointly: true
refit: true
model: {score_power: 1}
data: {none_windows: true}
