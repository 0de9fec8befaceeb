# Its settings come from the layers; `fairbench fit --config configs/adult/fades-plus-parity.yaml --print_config` shows them.
# Any setting added here goes on top.
dataset: adult
method: fades-plus-parity
