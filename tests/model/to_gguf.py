"""Writes a small Llama from Hugging Face as llama.cpp reads it: `to_gguf.py NAME FILE`. It runs beside transformers."""

import json
import sys

import gguf
import transformers

name, path = sys.argv[1:]
model, tokenizer = (
    transformers.AutoModelForCausalLM.from_pretrained(name),
    transformers.AutoTokenizer.from_pretrained(name),
)
config, writer = model.config, gguf.GGUFWriter(path, "llama")
writer.add_context_length(config.max_position_embeddings)
writer.add_embedding_length(config.hidden_size)
writer.add_block_count(config.num_hidden_layers)
writer.add_feed_forward_length(config.intermediate_size)
writer.add_head_count(config.num_attention_heads)
writer.add_head_count_kv(config.num_key_value_heads)
writer.add_layer_norm_rms_eps(config.rms_norm_eps)
writer.add_rope_freq_base(config.rope_parameters["rope_theta"])

pieces = tokenizer.convert_ids_to_tokens(list(range(config.vocab_size)))
is_added = tokenizer.added_tokens_decoder.__contains__
writer.add_tokenizer_model("gpt2")
writer.add_tokenizer_pre("smollm")
writer.add_token_list(pieces)
writer.add_token_types(
    [gguf.TokenType.CONTROL if is_added(row) else gguf.TokenType.NORMAL for row in range(len(pieces))]
)
writer.add_token_merges(
    [" ".join(each) for each in json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]]
)
writer.add_bos_token_id(config.bos_token_id)
writer.add_eos_token_id(config.eos_token_id)
writer.add_chat_template(tokenizer.chat_template)

names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
for key, weight in model.named_parameters():
    array = weight.detach().float().numpy()
    if "q_proj" in key or "k_proj" in key:  # llama.cpp rotates neighbours, and transformers the two halves
        array = array.reshape(-1, 2, config.head_dim // 2, config.hidden_size).swapaxes(1, 2).reshape(array.shape)
    writer.add_tensor(names.get_name(key, (".weight",)), array.astype("float16") if array.ndim == 2 else array)
writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
